-- List the edits of a reconstruction, which replaces every original line.
-- Inputs: lines(basket, item)
-- Output: basket, item, action; one row per basket and item
select distinct basket, item, 'rebuild' as action from $lines as lines
