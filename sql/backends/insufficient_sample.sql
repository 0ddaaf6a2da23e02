-- Report a sample with too few multi-row baskets to check the kept columns, unless nothing was
-- edited, the sample is the whole table, or the table is too small to check even locally.
-- Inputs: sample_cells(basket), edits(basket), basket_count(baskets), min_sample_size,
--   min_basket_count
-- Output: message; one row if the sample is too small
select
    'Too few baskets contain a secret to check whether the columns in keep reveal the deletions, '
    || 'and no other baskets are fetched from the warehouse. Omit keep, or hide in a local copy.'
    as message
from (select basket, count(*) as size from $sample_cells as cells group by basket) as basket_sizes
having count(case when size > 1 then 1 end) < $min_sample_size
    and greatest(count(*), $min_basket_count - 1) < (select baskets from $basket_count as total)
    and exists (select 1 from $edits as edits)
