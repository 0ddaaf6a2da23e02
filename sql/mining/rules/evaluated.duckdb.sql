-- Count all rules in all baskets with one call of the kernel.
-- Inputs: packed_baskets(chunk), rule_codes(position, is_consequent, code),
--   rules(position, antecedent, consequent), evaluate, options
-- Output: antecedent, consequent, position, count, antecedent_count, consequent_count, measures;
--   one row per rule
select rules.antecedent, rules.consequent, counted.*
from (
    select unnest(
        $evaluate(list(chunk), (select list(rule_codes) from $rule_codes as rule_codes), $options),
        max_depth := 2
    )
    from $packed_baskets
) as counted
join $rules as rules on rules.position = counted.position
