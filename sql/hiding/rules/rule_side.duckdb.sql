-- Select one side of each secret that is a rule. `side` is the column `antecedent` or `consequent`.
-- Inputs: patterns(position, antecedent, *), side
-- Output: position, itemset; one row per rule
select position, $side as itemset from $patterns where len(antecedent) > 0
