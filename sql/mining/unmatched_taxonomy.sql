-- Report a taxonomy that matches no item of the data.
-- Inputs: names(is_own)
-- Output: message; at most one row
select
    'The taxonomy gives no item of the data a parent. Spell its items as the data does.' as message
from $names as names
having count(*) > 0 and count(case when not is_own then 1 end) = 0
