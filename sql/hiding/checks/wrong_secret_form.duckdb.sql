-- Report secrets that do not have the required form: 'rule' or 'item'.
-- Inputs: normalized_items(position, normalized_item), antecedent_items(position, normalized_item),
--   secret_form, message
-- Output: message; one row per such secret
with sizes as (
    select position, count(distinct normalized_item) as size from $normalized_items group by position
),
antecedents as (
    select position, count(distinct normalized_item) as antecedent_size from $antecedent_items group by position
)
select $message as message
from sizes left join antecedents using (position)
where case $secret_form
    when 'item' then size > 1 or antecedent_size is not null
    when 'rule' then antecedent_size is null or antecedent_size = size
end
