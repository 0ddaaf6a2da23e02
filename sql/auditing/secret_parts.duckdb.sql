-- List each secret and the subsets from whose supports its confidence and lift are computed.
-- Inputs: patterns(position, itemset, antecedent, consequent)
-- Output: position, secret, role, itemset; one row per secret and part
with parts as (
    select position as secret, 'whole' as role, itemset from $patterns
    union all
    select position, 'antecedent', antecedent from $patterns where len(antecedent) > 0
    union all
    select position, 'consequent', consequent from $patterns where len(antecedent) > 0
    union all
    select position, 'item', [unnest(itemset)] from $patterns where coalesce(len(antecedent), 0) = 0
)
select row_number() over () as position, * from parts
