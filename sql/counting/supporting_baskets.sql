-- Find the baskets that contain each pattern. `candidate_baskets` have its rarest item, so only the
-- other items are checked. A one-item pattern has no candidates, and is matched directly.
-- Inputs: candidate_baskets(pattern, basket), pattern_items(pattern, length, rarity_rank, code),
--   matching_lines(basket, code)
-- Output: pattern, basket; one row per pattern and basket
with required as (
    select
        pattern_items.pattern,
        pattern_items.length,
        pattern_items.rarity_rank,
        pattern_items.code,
        candidates.basket
    from $candidate_baskets as candidates
    join $pattern_items as pattern_items on pattern_items.pattern = candidates.pattern
    where pattern_items.rarity_rank > 1
),
matched as (
    select distinct pattern, length, basket, rarity_rank
    from required
    where exists (
        select 1
        from $matching_lines as matching_lines
        where matching_lines.basket = required.basket and matching_lines.code = required.code
    )
)
select pattern, basket from matched group by pattern, basket, length having count(*) = length - 1
union all
select distinct pattern_items.pattern, matching_lines.basket
from $matching_lines as matching_lines
join $pattern_items as pattern_items on pattern_items.code = matching_lines.code
where pattern_items.length = 1
