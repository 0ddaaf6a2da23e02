-- Estimate the frequent itemsets from all baskets in one UDF call, and decode their item codes.
-- Inputs: packed(chunk), dictionary(item, code), estimate_itemsets, response_json, query_json
-- Output: itemset, count, support, standard_error, support_low, support_high; one row per itemset
select estimate.* replace (list_transform(estimate.itemset, lambda code: decoder.items[code + 1]) as itemset)
from (select unnest($estimate_itemsets(list(chunk), $response_json, $query_json)) as estimate from $packed),
    (select list(item order by code asc) as items from $dictionary) as decoder
