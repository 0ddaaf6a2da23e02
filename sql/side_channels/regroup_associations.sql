-- Compute the Cochran-Mantel-Haenszel statistics between each item of a secret and its other items,
-- for the secrets that violate a limit under a key.
-- A group "joins" a secret if it contains the secret and none of its baskets does. For a key that
-- is not an identifier, groups with a supporting basket are excluded, so only joins count.
-- In matching_lines, basket is a group id. In supporting_baskets, it is the release's basket id.
-- Inputs: violations(pattern, slice), regrouping_keys(slice, is_identifier),
--   regrouped_memberships(basket, slice, is_coarse, stratum), matching_lines(basket, code),
--   pattern_items(pattern, normalized_item, length, code), supporting_baskets(pattern, basket),
--   assignments(basket, group_id)
-- Output: pattern, slice, length, is_coarse, observed, expected, variance, joined_count; one row
--   per (pattern, slice, normalized_item)
with candidates as (
    select distinct violations.pattern, violations.slice, group_keys.is_identifier
    from $violations as violations
    join $regrouping_keys as group_keys on group_keys.slice = violations.slice
),
supporting_groups as (
    select distinct supporting.pattern, assignments.group_id
    from $supporting_baskets as supporting
    join $assignments as assignments on assignments.basket = supporting.basket
),
matches as (
    select distinct
        pattern_items.pattern, pattern_items.normalized_item, pattern_items.length,
        regrouped.slice, regrouped.stratum, matching_lines.basket,
        case when supporting_groups.group_id is null then 0 else 1 end as has_supporting_basket,
        case when supporting_groups.group_id is null or candidates.is_identifier then 1 else 0 end as weight
    from $matching_lines as matching_lines
    join $regrouped_memberships as regrouped on regrouped.basket = matching_lines.basket
    join $pattern_items as pattern_items on pattern_items.code = matching_lines.code and pattern_items.length > 1
    join candidates on candidates.pattern = pattern_items.pattern and candidates.slice = regrouped.slice
    left join supporting_groups
        on supporting_groups.pattern = pattern_items.pattern and supporting_groups.group_id = matching_lines.basket
),
with_missing_counts as (
    select *, length - count(*) over (partition by pattern, basket) as missing_count from matches
),
by_item as (
    select
        pattern, slice, stratum, normalized_item, length,
        cast(sum(weight) as double) as with_item,
        cast(sum(case when missing_count = 0 then weight else 0 end) as double) as with_all,
        cast(sum(case when missing_count = 1 then weight else 0 end) as double) as lacking_another,
        sum(1 - weight) as excluded_count,
        sum(case when missing_count = 0 then 1 - has_supporting_basket else 0 end) as joined_count
    from with_missing_counts
    group by pattern, slice, stratum, normalized_item, length
),
strata as (
    select slice, is_coarse, stratum, count(*) as group_count
    from $regrouped_memberships as regrouped
    group by slice, is_coarse, stratum
),
margins as (
    select
        by_item.*,
        strata.is_coarse,
        with_all - lacking_another + sum(lacking_another) over (
            partition by by_item.pattern, by_item.slice, by_item.stratum
        ) / (length - 1) as with_others,
        cast(greatest(strata.group_count - excluded_count, 1) as double) as total
    from by_item
    join strata on strata.slice = by_item.slice and strata.stratum = by_item.stratum
)
select
    pattern,
    slice,
    length,
    is_coarse,
    sum(with_all) as observed,
    sum(with_item * with_others / total) as expected,
    sum(
        with_item * with_others * (total - with_item) * (total - with_others)
        / (total * total * greatest(total - 1, 1))
    ) as variance,
    cast(sum(joined_count) as bigint) as joined_count
from margins
group by pattern, slice, normalized_item, length, is_coarse
