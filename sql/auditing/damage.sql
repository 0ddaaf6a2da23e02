-- Count the side effects on mined itemsets or rules.
-- Inputs: original_patterns(), non_sensitive_patterns(), released_patterns(), lost_patterns(),
--   ghost_patterns()
-- Output: innocent_count, sensitive_count, lost_count, ghost_count, misses_cost, artifacts; one row
with pattern_counts as (
    select
        (select count(*) from $original_patterns as original) as original_count,
        (select count(*) from $non_sensitive_patterns as non_sensitive) as innocent_count,
        (select count(*) from $released_patterns as released) as released_count,
        (select count(*) from $lost_patterns as lost) as lost_count,
        (select count(*) from $ghost_patterns as ghosts) as ghost_count
)
select
    innocent_count,
    original_count - innocent_count as sensitive_count,
    lost_count,
    ghost_count,
    cast(lost_count as double) / greatest(innocent_count, 1) as misses_cost,
    cast(ghost_count as double) / greatest(released_count, 1) as artifacts
from pattern_counts
