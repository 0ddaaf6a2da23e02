-- Encode the items of each rule.
-- Inputs: rule_items(position, is_consequent, item), vocabulary(item, position)
-- Output: position, is_consequent, code; one row per item of each side
select rule_items.position, rule_items.is_consequent, vocabulary.position as code
from $rule_items as rule_items
join $vocabulary as vocabulary on vocabulary.item = rule_items.item
