-- List every ancestor of each item. The union removes duplicates, so it terminates even on a cycle.
-- Inputs: links(normalized_item, normalized_parent, parent)
-- Output: normalized_item, normalized_ancestor, ancestor; one row per item and ancestor
with recursive ancestry as (
    select normalized_item, normalized_parent as normalized_ancestor, parent as ancestor
    from $links
    union
    select ancestry.normalized_item, links.normalized_parent, links.parent
    from ancestry
    join $links as links on links.normalized_item = ancestry.normalized_ancestor
)
from ancestry
