-- Find the baskets that may contain each pattern of several items: those with its rarest item and
-- all its signature bits. This avoids joining a frequent item to every pattern that has it.
-- Inputs: matching_lines(basket, code), pattern_items(pattern, code, bit, rarity_rank, length)
-- Output: pattern, basket; at least one row per candidate
with signatures as (
    select matching_lines.basket, bit_or(bits.bit) as signature
    from $matching_lines as matching_lines
    join (select distinct code, bit from $pattern_items as pattern_items) as bits
        on bits.code = matching_lines.code
    group by matching_lines.basket
),
rarest_items as (
    select pattern_items.pattern, pattern_items.code, pattern_signatures.signature
    from $pattern_items as pattern_items
    join (
        select pattern, bit_or(bit) as signature
        from $pattern_items as pattern_items
        group by pattern
    ) as pattern_signatures on pattern_signatures.pattern = pattern_items.pattern
    where pattern_items.rarity_rank = 1 and pattern_items.length > 1
)
select rarest_items.pattern, matching_lines.basket
from $matching_lines as matching_lines
join signatures on signatures.basket = matching_lines.basket
join rarest_items on rarest_items.code = matching_lines.code
where (signatures.signature & rarest_items.signature) = rarest_items.signature
