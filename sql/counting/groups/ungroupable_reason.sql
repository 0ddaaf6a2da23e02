-- Determine why a column cannot group the baskets. `reason` is null if it can.
-- Inputs: cells(basket, *), name, label_sql, scope_filter, max_value_count
-- Output: name, reason; one row
with labeled as not materialized (
    select basket, $label_sql as slice from $cells as cells where $scope_filter
),
value_limit as (
    select count(*) <= $max_value_count as is_within_limit
    from (select distinct slice from labeled) as labels
),
varying_baskets as (
    select basket from labeled cross join value_limit where value_limit.is_within_limit
    group by basket
    having min(slice) <> max(slice)
)
select
    $name as name,
    case
        when not is_within_limit
            then 'has more than ' || cast($max_value_count as varchar) || ' values'
        when exists (select 1 from varying_baskets) then 'varies within baskets'
    end as reason
from value_limit
