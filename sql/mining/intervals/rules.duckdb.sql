-- Select the rules that may hold. Confidence is lowest if only the antecedent's unknowns are true.
-- Inputs: rules(antecedent, consequent), itemsets(itemset, count_low, count_high, *),
--   min_confidence
-- Output: antecedent, consequent, *, confidence_low, confidence_high; one row per such rule
select
    rules.antecedent,
    rules.consequent,
    unions.* exclude (itemset),
    unions.count_low / antecedents.count_high as confidence_low,
    unions.count_high / greatest(antecedents.count_low, unions.count_high) as confidence_high
from $rules as rules
join $itemsets as unions on unions.itemset = list_sort(rules.antecedent || rules.consequent, 'asc')
join $itemsets as antecedents on antecedents.itemset = rules.antecedent
where unions.count_high
    >= $min_confidence::decimal(25, 24) * antecedents.count_low::decimal(13, 0)
