-- Select the violations in which a secret returns: its items are significantly associated in the
-- groups, or groups about the size of baskets join them. Only the simplest failing keys are listed.
-- Inputs: violations(pattern, slice, measure, count, highest),
--   associations(pattern, slice, length, is_coarse, observed, expected, variance, joined_count),
--   regrouping_keys(slice, description, column_count, drops_nulls, is_amount, is_identifier,
--   has_id_part), group_sizes(slice, baskets), original_basket_count(baskets),
--   released_basket_count(baskets), min_evidence_count, min_z_score
-- Output: pattern, key_id, slice, measure, count, highest; one row per violated limit
with returning_secrets as (
    select distinct
        associations.pattern,
        associations.slice,
        2 * group_keys.column_count + case when group_keys.drops_nulls then 1 else 0 end as complexity,
        'regrouped by ' || group_keys.description
            || case when group_keys.drops_nulls then ' where not null' else '' end as description
    from $associations as associations
    join $regrouping_keys as group_keys on group_keys.slice = associations.slice
    join $group_sizes as sizes on sizes.slice = associations.slice
    cross join $original_basket_count as original
    cross join $released_basket_count as released
    -- A key from the basket id that merges no baskets would only repeat the overall check.
    where (sizes.baskets < released.baskets or not group_keys.has_id_part) and ((
        observed >= $min_evidence_count
        and observed - expected - 0.5 > $min_z_score * sqrt(variance)
        and observed >= expected * case
            -- Part of a longer secret may still be associated within baskets.
            when not group_keys.is_identifier then least(associations.length, 3)
            -- Strata remove most of a season's effect, not all.
            when is_coarse then 1.5
            else 1.2
        end
    ) or (
        joined_count >= $min_evidence_count
        and not group_keys.is_amount
        and sizes.baskets > least(original.baskets, released.baskets)
            * case when group_keys.is_identifier then 0.5 else 0.8 end
    ))
),
ranked as (
    select *, min(complexity) over (partition by pattern) as min_complexity from returning_secrets
)
select
    violations.pattern,
    violations.slice as key_id,
    ranked.description as slice,
    violations.measure,
    violations.count,
    violations.highest
from $violations as violations
join ranked on ranked.pattern = violations.pattern and ranked.slice = violations.slice
where ranked.complexity = ranked.min_complexity
