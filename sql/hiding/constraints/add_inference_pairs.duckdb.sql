-- Extend the secrets for `block_inference`: add the least frequent pair of each longer secret that
-- contains no secret pair yet.
-- Inputs: patterns(position, itemset, *), pattern_ids(key), pair_supports(position, secret,
--   itemset, count), pair_ids(position, key)
-- Output: *; one row per given secret and added pair
with pairs as (
    select pairs.*, ids.key, ids.key in (select key from $pattern_ids) as is_secret
    from $pair_supports as pairs join $pair_ids as ids using (position)
),
rarest_pairs as (
    select distinct min_by(itemset, (count, key)) as itemset
    from pairs
    group by secret
    having not bool_or(is_secret)
)
select * from $patterns
union all by name
select (select max(position) from $patterns) + row_number() over (order by itemset asc) as position, itemset
from rarest_pairs
