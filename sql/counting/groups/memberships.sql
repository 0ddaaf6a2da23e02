-- Assign each basket to its group in one grouping, unless a column of the grouping is ungroupable.
-- Inputs: cells(basket, *), ungroupable_reasons(reason), label_sql, scope_name, scope_filter,
--   min_threshold
-- Output: basket, slice, scope, min_threshold; one row per basket and group
select distinct basket, $label_sql as slice, $scope_name as scope, $min_threshold as min_threshold
from $cells as cells
where $scope_filter
    and not exists (select 1 from $ungroupable_reasons as reasons where reason is not null)
