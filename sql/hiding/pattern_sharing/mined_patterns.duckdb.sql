-- Collect each row's items from whichever of `itemset`, `antecedent` and `consequent` it has. The
-- casts let a table with none of these columns reach the check that reports it.
-- Inputs: numbered_rows(ppdm_position, *)
-- Output: position, itemset, antecedent, consequent, listed; one row per input row
select *, itemset as listed
from (
    select
        ppdm_position as position,
        list_concat(itemset, antecedent, consequent)::varchar[] as itemset,
        antecedent::varchar[] as antecedent,
        consequent::varchar[] as consequent
    from (
        select * from $numbered_rows
        union all by name
        select null as itemset, null as antecedent, null as consequent where false
    )
)
