-- Collect the distinct item codes of each basket.
-- Inputs: encoded_lines(basket, item)
-- Output: codes; one row per basket
select list_distinct(list(item)) as codes from $encoded_lines group by basket
