-- List the baskets that contain each secret, with each basket's number of secrets (`degree`) and of
-- items (`size`).
-- Inputs: supporting_baskets(pattern, basket), sensitive_basket_sizes(basket, size)
-- Output: pattern, basket, degree, size; one row per pattern and basket
select supporting_baskets.pattern, supporting_baskets.basket, degrees.degree, sizes.size
from $supporting_baskets as supporting_baskets
join (
    select basket, count(*) as degree from $supporting_baskets as supporting_baskets group by basket
) as degrees on degrees.basket = supporting_baskets.basket
join $sensitive_basket_sizes as sizes on sizes.basket = supporting_baskets.basket
