-- Find item cells that list several items, as in `milk,bread` or `['milk', 'bread']`. An item name
-- may contain a comma, so a cell is reported only if it lists every item of a multi-item secret or,
-- when every basket has one row, any item of a secret. A cell equal to a secret's item is skipped.
-- Inputs: item_variants(normalized_item), distinct_items(pattern, normalized_item),
--   basket_shape(is_one_row_per_basket), other_delimiters
-- Output: message; at most one row
with delimited as (
    select distinct normalized_item, translate(normalized_item, $other_delimiters, ',,,,') as cell
    from $item_variants as item_variants
    where translate(normalized_item, ',' || $other_delimiters, '') <> normalized_item
        and normalized_item not in (select normalized_item from $distinct_items as distinct_items)
),
tokens as (
    select normalized_item, trim(token, ' []{}()"''') as token
    from (select normalized_item, unnest(string_split(cell, ',')) as token from delimited) as parts
),
lengths as (
    select pattern, count(*) as length from $distinct_items as distinct_items group by pattern
),
matches as (
    select distinct_items.pattern, count(distinct distinct_items.normalized_item) as matched_count
    from tokens
    join $distinct_items as distinct_items on distinct_items.normalized_item = tokens.token
    group by distinct_items.pattern, tokens.normalized_item
)
select
    'The item column has cells that list several items, so a secret in them would not be counted. '
    || 'Split the cells, with one row for each item or a column of lists.' as message
from matches
join lengths on lengths.pattern = matches.pattern
cross join $basket_shape as shape
where shape.is_one_row_per_basket or (lengths.length > 1 and matches.matched_count = lengths.length)
having count(*) > 0
