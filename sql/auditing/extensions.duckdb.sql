-- Select the release's rules that extend a secret: each side contains that side of the secret, and
-- the rule is longer. In antecedent_matches and consequent_matches, basket is a rule's number.
-- Inputs: patterns(position, itemset), antecedent_ids(position, pattern),
--   consequent_ids(position, pattern), antecedent_matches(pattern, basket),
--   consequent_matches(pattern, basket), numbered_patterns(number, antecedent, consequent, *)
-- Output: position, secret, *; one row per secret and extending rule
select patterns.position, patterns.itemset as secret, rules.*
from $patterns as patterns
join $antecedent_ids as antecedent_ids using (position)
join $consequent_ids as consequent_ids using (position)
join $antecedent_matches as antecedents on antecedents.pattern = antecedent_ids.pattern
join $consequent_matches as consequents on consequents.pattern = consequent_ids.pattern
    and consequents.basket = antecedents.basket
join $numbered_patterns as rules on rules.number = antecedents.basket
where len(rules.antecedent) + len(rules.consequent) > len(patterns.itemset)
