-- Select the rows that contain no blocked itemset. `supporting_baskets` are those of these
-- itemsets.
-- Inputs: numbered_rows(ppdm_position, *), supporting_baskets(basket)
-- Output: *; one row per remaining row
select *
from $numbered_rows as numbered
where not exists (
    select 1 from $supporting_baskets as supporting where supporting.basket = numbered.ppdm_position
)
