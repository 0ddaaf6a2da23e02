-- Select the classes of items that have several variants, or that equal a pattern's item whose
-- text is different.
-- Inputs: equivalence_classes(variant, representative, *), lookup_items(item), is_equal
-- Output: item, representative, pattern_item; one row per variant and pattern item that equals it,
--   with a null pattern_item if none does
select item, representative, pattern_item
from (
    select
        classes.variant as item,
        classes.representative,
        patterns.item as pattern_item,
        count(*) over (partition by classes.representative) as row_count
    from $equivalence_classes as classes
    left join $lookup_items as patterns on $is_equal
) as matched
where row_count > 1 or pattern_item <> item
