-- Select the lines that have an item, which are those that a recipient can count.
-- Inputs: lines(basket, item)
-- Output: basket, item; one row per such line
select basket, item from $lines as lines where item is not null
