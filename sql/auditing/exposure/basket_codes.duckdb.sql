-- Collect the distinct item codes of each basket.
-- Inputs: lines(basket, item), item_codes(item, code)
-- Output: basket, codes; one row per basket
select basket, list_distinct(list(code)) as codes from $lines join $item_codes using (item) group by basket
