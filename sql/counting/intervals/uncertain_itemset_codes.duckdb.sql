-- Encode the itemsets with an item that is unknown in some basket. The other itemsets have exact
-- counts. An item that the table lacks gets a code that no basket has.
-- Inputs: numbered_rows(ppdm_number, *), unknowns(item), dictionary(item, code), itemset_column
-- Output: number, code; one row per item of such an itemset
select number, coalesce(code, (select count(*) from $dictionary))::integer as code
from (
    select ppdm_number as number, unnest($itemset_column) as item
    from $numbered_rows
    where list_has_any($itemset_column, (select list(distinct item) from $unknowns))
)
left join $dictionary using (item)
