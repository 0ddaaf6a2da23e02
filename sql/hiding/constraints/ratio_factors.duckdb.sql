-- List the factors of the ratio limits as patterns.
-- Inputs: ratios(limit_id, factors)
-- Output: position, limit_id, itemset; one row per ratio limit and factor
select row_number() over (order by limit_id asc, itemset::varchar asc) as position, *
from (select limit_id, unnest(factors) as itemset from $ratios)
