-- Add a seeded `tie_breaker` to each basket that supports a secret.
-- Inputs: sensitive_basket_sizes(basket, *), seed_row(seed)
-- Output: *, tie_breaker; one row per sensitive basket
select sizes.*, md5(seed_row.seed || ':' || cast(sizes.basket as varchar)) as tie_breaker
from $sensitive_basket_sizes as sizes
cross join $seed_row as seed_row
