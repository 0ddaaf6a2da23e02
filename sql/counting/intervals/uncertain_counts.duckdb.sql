-- Add to each itemset the number of baskets that contain it only if their unknowns are true.
-- Inputs: numbered_rows(ppdm_number, *), itemset_codes(number, code), certain_chunks(chunk),
--   possible_chunks(chunk), count_uncertain
-- Output: *, uncertain_count; one row per itemset
with counted as (
    select unnest($count_uncertain(
        (select list(chunk) from $certain_chunks),
        (select list(chunk) from $possible_chunks),
        (select list(itemset_codes) from $itemset_codes as itemset_codes)
    ), max_depth := 2)
)
select numbered.* exclude (ppdm_number), coalesce(counted.uncertain_count, 0) as uncertain_count
from $numbered_rows as numbered
left join counted on counted.number = numbered.ppdm_number
