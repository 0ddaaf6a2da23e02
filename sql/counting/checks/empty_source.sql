-- Report a source without items.
-- Inputs: item_variants(item)
-- Output: message; at most one row
select
    'The data has no rows with an item, so there is nothing to hide. Check the source, or set '
    || 'missing to "ignore" if it may be empty.' as message
from $item_variants as item_variants
having count(*) = 0
