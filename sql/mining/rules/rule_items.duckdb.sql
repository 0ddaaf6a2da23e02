-- Flatten both sides of each rule.
-- Inputs: rules(position, antecedent, consequent)
-- Output: position, is_consequent, item; one row per item of each side
select position, false as is_consequent, unnest(antecedent) as item from $rules
union all
select position, true, unnest(consequent) from $rules
