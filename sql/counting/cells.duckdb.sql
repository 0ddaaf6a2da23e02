-- Split each record's cell into `item` if it is one item, or `items` if it is a list. A macro
-- cannot inspect types when it is planned, so the query has an expression for each case. `is_list`
-- is constant, so the optimizer removes the unused expression.
-- `plain_cell` is the cell with any ENUM converted to text. `element` provides only types: `stored`
-- has the type of one item, and `plain` has the same type, or text if that is an ENUM.
-- Inputs: records(position, basket, cell, record)
-- Output: position, basket, is_list, item, items, plain_cell, record; one row per record
with element as (
    select stored, coalesce(stored, '') as plain
    from (select unnest([cell], recursive := true) as stored from $records)
)
select
    position,
    basket,
    typeof(cell) like '%]' as is_list,
    case when not is_list then cast_to_type(cell, (select plain from element)) end as item,
    case when is_list then cast_to_type(cell, (select [plain] from element)) end as items,
    replace_type(cell, (select stored from element), (select plain from element)) as plain_cell,
    record
from $records
