-- Report a basket column whose type cannot store the integer ids of synthetic baskets.
-- Inputs: lines(basket)
-- Output: message; at most one row
select
    'The method reconstruct assigns new integer ids, which a basket column of type '
    || typeof(basket) || ' cannot store. Cast it to text.' as message
from (from $lines limit 1)
where not regexp_full_match(typeof(basket), '\w*INT|U?INTEGER|VARCHAR|DOUBLE|DECIMAL.*')
