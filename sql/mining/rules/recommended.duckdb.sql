-- Select the recommendations with one call of the kernel, and join each to its rule.
-- Inputs: numbered_baskets(basket, number, codes), rule_codes(position, is_consequent, code),
--   candidate_items(position, code, priority), vocabulary(item, position),
--   rules(position, antecedent, consequent, scores), recommend, k
-- Output: number, basket, rank, item, antecedent, consequent, scores; one row per recommendation
with selected as (
    select unnest($recommend(
        (select list({'number': number, 'codes': codes}) from $numbered_baskets),
        (select list(rule_codes) from $rule_codes as rule_codes where not is_consequent),
        (select list(candidate_items) from $candidate_items as candidate_items),
        $k
    ), max_depth := 2)
)
select
    selected.number,
    baskets.basket,
    selected.rank,
    vocabulary.item,
    rules.antecedent,
    rules.consequent,
    rules.scores
from selected
join $numbered_baskets as baskets on baskets.number = selected.number
join $vocabulary as vocabulary on vocabulary.position = selected.code
join $rules as rules on rules.position = selected.position
