-- Draw a number in [0, 1) for each secret from the seed and the secret's items alone. Its groups
-- share the draw: with one draw per group, the strictest of many targets would apply, and every
-- secret would end near the lower end of its target range.
-- Inputs: group_counts(pattern, *), pattern_ids(pattern, key), seed_row(seed)
-- Output: *, draw; one row per secret and group
select
    counts.*,
    cast(substr(
        translate(md5(seed_row.seed || '/' || keys.key), 'abcdef', '') || '000000', 1, 6
    ) as decimal(6, 0)) * 0.000001 as draw
from $group_counts as counts
join (select distinct pattern, key from $pattern_ids as ids) as keys on keys.pattern = counts.pattern
cross join $seed_row as seed_row
