-- Repeat each antecedent's items with a prefix, so that a rule and its reverse get different ids.
-- Inputs: normalized_items(position, normalized_item), antecedent_items(position, normalized_item)
-- Output: position, normalized_item; one row per item of a secret or of its antecedent
select position, ' ' || normalized_item as normalized_item from $normalized_items as items
union all
select position, '<' || normalized_item from $antecedent_items as items
