-- Select the original's rules that predict a secret item. secret is that item's pattern.
-- Inputs: rules(antecedent, consequent), pattern_items(pattern, item)
-- Output: position, secret, antecedent, consequent, itemset; one row per rule
select
    row_number() over (order by pattern asc, antecedent asc, consequent asc) as position,
    pattern as secret,
    antecedent,
    consequent,
    list_sort(antecedent || consequent, 'asc') as itemset
from $rules
join $pattern_items on item = consequent[1]
