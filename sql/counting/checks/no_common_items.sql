-- Report a release that has items, none of which are in the original.
-- Inputs: original_items(item), released_items(item)
-- Output: message; at most one row
select
    'The release spells its items otherwise than the original, as 7.0 or 007 for 7, so they cannot '
    || 'be compared. Convert its item column to the type and spelling of the original.' as message
from $released_items as released
left join $original_items as original on original.item = released.item
having count(*) > 0 and count(original.item) = 0
