-- Rank each item of each consequent, with `priority` 1 for the best. No tie depends on row order.
-- Inputs: rule_codes(position, is_consequent, code), rules(position, antecedent, consequent, *),
--   score_order
-- Output: position, code, priority; one row per item of each consequent
select
    rule_codes.position,
    rule_codes.code,
    row_number() over (
        order by
            $score_order,
            rule_codes.code asc,
            len(rules.antecedent) asc,
            rules.antecedent asc,
            rules.consequent asc
    ) as priority
from $rule_codes as rule_codes
join $rules as rules on rules.position = rule_codes.position
where rule_codes.is_consequent
