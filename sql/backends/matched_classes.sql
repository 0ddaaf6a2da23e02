-- Choose the representative of each class of items: a text that matches a pattern's item, if any does.
-- Inputs: item_classes(item, representative), class_matches(representative, item, priority)
-- Output: variant, representative; one row per row of item_classes
select classes.item as variant, coalesce(best.item, classes.representative) as representative
from $item_classes as classes
left join (
    select
        representative,
        item,
        row_number() over (partition by representative order by priority asc, item asc) as match_rank
    from $class_matches as class_matches
) as best on best.representative = classes.representative and best.match_rank = 1
