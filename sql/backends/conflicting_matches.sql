-- Report a class that matches several normalized items, since its representative can match only one.
-- Inputs: class_matches(representative, normalized_item), column_name
-- Output: message; one row if any class does
select
    'The patterns spell one item in several ways that the column "' || $column_name || '" compares as '
    || 'equal. Use one spelling in all secrets and protected patterns.' as message
from (
    select representative
    from $class_matches as class_matches
    group by representative
    having count(distinct normalized_item) > 1
) as conflicts
having count(*) > 0
