-- Determine whether every basket has exactly one line.
-- Inputs: items(line_count), basket_count(baskets)
-- Output: baskets, is_one_row_per_basket; one row
select total.baskets, total.baskets = lines.line_count as is_one_row_per_basket
from $basket_count as total
cross join (select sum(line_count) as line_count from $items as items) as lines
