-- Merge equal rows into one weighted row. Every input column is read: label, and one column
-- of codes per attribute.
-- Inputs: encoded_rows(label, *)
-- Output: *, label, weight; one row per distinct input row, after its attribute columns
select *, count(*) as weight from $encoded_rows group by all
