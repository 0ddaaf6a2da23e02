-- Report the first rule that has an empty side or contains a null.
-- Inputs: rules(position, antecedent, consequent)
-- Output: message; at most one row
select
    format(
        'Rule {} lacks a side, or holds a null. Give every rule a list of items in a column '
        || '"antecedent" and another in a column "consequent".',
        min(position) + 1
    ) as message
from $rules
where coalesce(len(antecedent), 0) = 0
    or coalesce(len(consequent), 0) = 0
    or list_count(antecedent) + list_count(consequent) < len(antecedent) + len(consequent)
having count(*) > 0
