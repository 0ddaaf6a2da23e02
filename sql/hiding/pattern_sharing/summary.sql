-- Summarize the result. Sensitive patterns contain a secret and must be removed, so
-- `side_effect_factor` counts only the others.
-- Inputs: numbered_rows(ppdm_position), supporting_baskets(basket), remaining_rows(ppdm_position),
--   recovery(recovery_factor)
-- Output: pattern_count, sensitive_count, shared_count, side_effect_factor, recovery_factor; one
--   row
with sizes as (
    select
        (select count(*) from $numbered_rows as numbered) as pattern_count,
        (select count(distinct basket) from $supporting_baskets as supporting) as sensitive_count,
        (select count(*) from $remaining_rows as remaining) as shared_count
)
select
    sizes.*,
    cast(pattern_count - sensitive_count - shared_count as double)
    / greatest(pattern_count - sensitive_count, 1) as side_effect_factor,
    recovery.recovery_factor
from sizes
cross join $recovery as recovery
