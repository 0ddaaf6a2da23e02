-- Select the certain lines of the baskets that have an unknown.
-- Inputs: lines(basket, item), unknowns(basket)
-- Output: basket, item; one row per such line
select basket, item
from $lines as lines
where exists (select 1 from $unknowns as unknowns where unknowns.basket = lines.basket)
