-- Measure the baskets that contain a secret. A basket can become empty if each of its items is a
-- one-item secret.
-- Inputs: sensitive_lines(basket, code), pattern_items(code, length)
-- Output: basket, size, can_become_empty; one row per basket
select lines.basket, count(*) as size, count(*) = count(singletons.code) as can_become_empty
from $sensitive_lines as lines
left join (select code from $pattern_items as pattern_items where length = 1) as singletons
    on singletons.code = lines.code
group by lines.basket
