-- Select the columns that describe a basket rather than a line, judged on a sample of baskets.
-- label_expression reads a cell in the column column_number.
-- Inputs: cells(basket, *), candidate_columns(column_number, name, is_id_part), label_expression,
--   sample_size, min_agreement
-- Output: column_number, name, is_id_part; one row per basket-level column
with sampled as (
    select basket
    from $cells as cells
    where exists (select 1 from $candidate_columns as candidates)
    group by basket
    having count(*) > 1
    order by md5(cast(basket as varchar)) asc
    limit $sample_size
),
labeled as (
    select candidates.column_number, cells.basket, $label_expression as label
    from $cells as cells
    join sampled on sampled.basket = cells.basket
    cross join $candidate_columns as candidates
),
constancy as (
    select column_number, case when min(label) = max(label) then 1.0 else 0.0 end as is_constant
    from labeled
    group by column_number, basket
    having count(label) > 1
)
select column_number, name, is_id_part
from $candidate_columns as candidates
where column_number not in (
    select column_number from constancy group by column_number having avg(is_constant) < $min_agreement
)
