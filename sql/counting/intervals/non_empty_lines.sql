-- Select the certain lines, and add a line without an item for each unknown.
-- Inputs: lines(basket, item), unknowns(basket)
-- Output: basket, item; one row per certain line or unknown
select basket, item from $lines as lines where item is not null
union all
select basket, null from $unknowns as unknowns
