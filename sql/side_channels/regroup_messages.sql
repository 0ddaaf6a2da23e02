-- Build the error message for each key under which a secret returns.
-- Inputs: failures(key_id), regrouping_keys(slice, description, column_count, has_id_part), advice
-- Output: message; one row per key
select
    'A secret is not hidden when the baskets are regrouped by '
    || case when column_count = 1 then 'the column ' else 'the columns ' end || description
    || ', so nothing was released. '
    || case
        when has_id_part then 'Number the baskets in one new column, and use only that as basket.'
        when column_count = 1 then 'Leave it out of keep, or hide with basket set to it.'
        else 'Leave one of them out of keep, or hide with basket set to them.'
    end
    || ' Pseudonyms form the same groups.' || $advice as message
from $regrouping_keys as group_keys
where slice in (select key_id from $failures as failures)
