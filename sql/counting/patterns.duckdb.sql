-- Read a user's table of itemsets or of rules. `listed` has the items before deduplication.
-- Inputs: table(itemset, antecedent, consequent, *)
-- Output: position, listed, itemset, antecedent, consequent; one row per input row
select
    row_number() over () as position,
    coalesce(itemset, list_concat(antecedent, consequent)) as listed,
    list_sort(list_distinct(listed), 'asc') as itemset,
    cast_to_type(list_sort(list_distinct(antecedent), 'asc'), listed) as antecedent,
    cast_to_type(list_sort(list_distinct(consequent), 'asc'), listed) as consequent
from (
    select * from $table
    union all by name
    select null as itemset, null as antecedent, null as consequent where false
)
