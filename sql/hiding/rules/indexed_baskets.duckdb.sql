-- Collect each basket's item codes, and index the baskets from 0 in a seeded random order.
-- Inputs: encoded_lines(basket, item), seed_row(seed)
-- Output: basket, basket_index, codes; one row per basket
select
    basket,
    (row_number() over (
        order by md5((select seed from $seed_row) || ':' || basket::varchar) asc
    ) - 1)::integer as basket_index,
    codes
from (select basket, list(item) as codes from $encoded_lines group by basket)
