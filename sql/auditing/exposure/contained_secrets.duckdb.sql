-- List the secrets that each mined itemset contains.
-- Inputs: distinct_items(pattern, normalized_item), item_codes(normalized_item, code),
--   secret_lengths(pattern, length), search_results(number, itemset)
-- Output: number, pattern, length; one row per mined itemset and secret in it
with secret_codes as (
    select distinct pattern, length, code
    from $distinct_items
    join $item_codes using (normalized_item)
    join $secret_lengths using (pattern)
)
select number, pattern, length
from (select number, unnest(itemset) as code from $search_results)
join secret_codes using (code)
group by number, pattern, length
having count(*) = length
