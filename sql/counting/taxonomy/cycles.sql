-- Report the categories that are their own ancestor.
-- Inputs: ancestry(normalized_item, normalized_ancestor, ancestor)
-- Output: message; one row per such category
select
    'The taxonomy has a cycle: "' || ancestor || '" is its own ancestor, if letter case is '
    || 'ignored. Remove that link, or give the category a name of its own.' as message
from $ancestry as ancestry
where normalized_item = normalized_ancestor
