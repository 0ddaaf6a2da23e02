-- Multiply the baskets by the matrix, in the cells that a -1 entry affects. A `product` under 1
-- deletes the cell. Entries get ids, so that a partner with several variants is counted once.
-- Inputs: matrix_entries(partner, victim, entry), marked_baskets(basket, victim),
--   marked_lines(basket, code), item_variants(normalized_item, code)
-- Output: basket, normalized_item, product; one row per affected cell
with numbered as (
    select entries.*, row_number() over (order by md5(partner) asc, md5(victim) asc) as entry_id
    from $matrix_entries as entries
),
votes as (
    select distinct cells.basket, numbered.entry_id
    from (select distinct basket, victim from $marked_baskets as marked) as cells
    join $marked_lines as lines on lines.basket = cells.basket
    join $item_variants as variants on variants.code = lines.code
    join numbered on numbered.partner = variants.normalized_item and numbered.victim = cells.victim
)
select votes.basket, numbered.victim as normalized_item, 1 + sum(numbered.entry) as product
from votes
join numbered on numbered.entry_id = votes.entry_id
group by votes.basket, numbered.victim
