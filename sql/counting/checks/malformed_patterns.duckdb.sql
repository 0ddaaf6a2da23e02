-- Report patterns that are empty, contain a null or have an empty side.
-- Inputs: patterns(position, itemset, listed, antecedent, consequent)
-- Output: message; one row per such pattern
select
    format(
        'Pattern {} is empty, holds a null or has an empty side. Give every pattern its items, '
        || 'as a list in a column "itemset" or in columns "antecedent" and "consequent".',
        position
    ) as message
from $patterns
where coalesce(len(itemset), 0) = 0
    or list_count(listed) < len(listed)
    or (coalesce(len(antecedent), 0) = 0) <> (coalesce(len(consequent), 0) = 0)
