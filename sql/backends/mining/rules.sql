-- List the confident rules for one split of a level's itemsets into antecedent and consequent.
-- Decimal arithmetic keeps the comparison with min_confidence exact.
-- Inputs: level_itemsets(count, *), antecedent_itemsets(count, *), consequent_itemsets(count, *),
--   basket_count(baskets), antecedent_list, consequent_list, is_antecedent, is_consequent,
--   min_confidence
-- Output: antecedent, consequent, count, antecedent_count, consequent_count, support, confidence,
--   lift; one row per rule
select
    $antecedent_list as antecedent,
    $consequent_list as consequent,
    itemsets.count,
    antecedents.count as antecedent_count,
    consequents.count as consequent_count,
    cast(itemsets.count as double) / total.baskets as support,
    cast(itemsets.count as double) / antecedents.count as confidence,
    cast(itemsets.count as double) * total.baskets / antecedents.count / consequents.count as lift
from $level_itemsets as itemsets
join $antecedent_itemsets as antecedents on $is_antecedent
join $consequent_itemsets as consequents on $is_consequent
cross join $basket_count as total
where itemsets.count
    >= cast($min_confidence as decimal(25, 24)) * cast(antecedents.count as decimal(12, 0))
