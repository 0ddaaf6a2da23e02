-- Give all baskets the same priority, so that `tie_breaker` orders them at random.
-- Inputs: supporting_baskets(pattern, basket)
-- Output: pattern, basket, priority; one row per secret and supporting basket
select pattern, basket, 0 as priority from $supporting_baskets as supporting
