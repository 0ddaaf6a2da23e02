-- Select the secrets that contain no other secret. Hiding them hides their supersets too.
-- Inputs: distinct_items(pattern, normalized_item)
-- Output: pattern; one row per minimal secret
with lengths as (
    select pattern, count(*) as length from $distinct_items as secret_items group by pattern
),
supersets as (
    select larger.pattern
    from $distinct_items as larger
    join $distinct_items as smaller
        on smaller.normalized_item = larger.normalized_item and smaller.pattern <> larger.pattern
    join lengths on lengths.pattern = smaller.pattern
    group by larger.pattern, smaller.pattern, lengths.length
    having count(*) = lengths.length
)
select pattern
from lengths
where not exists (select 1 from supersets where supersets.pattern = lengths.pattern)
