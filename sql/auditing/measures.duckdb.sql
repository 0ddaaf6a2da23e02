-- Compute the count, support, confidence and lift of each secret in one table.
-- Inputs: part_supports(secret, role, count, support)
-- Output: position, whole_count, whole_support, confidence, lift; one row per secret
select
    secret as position,
    max(count) filter (role = 'whole') as whole_count,
    max(support) filter (role = 'whole') as whole_support,
    whole_count / nullif(max(count) filter (role = 'antecedent'), 0) as confidence,
    whole_support / nullif(list_product(list_sort(list(support) filter (role <> 'whole'), 'asc')), 0) as lift
from $part_supports
group by secret
