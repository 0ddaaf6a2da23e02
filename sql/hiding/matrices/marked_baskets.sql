-- Select the unpublished baskets that contain a marked pair. The matrix changes no other basket.
-- Inputs: matching_lines(basket, code), item_variants(normalized_item, code),
--   matrix_entries(partner, victim, entry), published_baskets(basket)
-- Output: basket, partner, victim; one row per basket and marked pair
with basket_items as (
    select distinct matching.basket, variants.normalized_item
    from $matching_lines as matching
    join $item_variants as variants on variants.code = matching.code
)
select distinct victims.basket, entries.partner, entries.victim
from basket_items as victims
join $matrix_entries as entries on entries.victim = victims.normalized_item
join basket_items as partners
    on partners.basket = victims.basket and partners.normalized_item = entries.partner
where entries.entry < 0
    and not exists (select 1 from $published_baskets as published where published.basket = victims.basket)
