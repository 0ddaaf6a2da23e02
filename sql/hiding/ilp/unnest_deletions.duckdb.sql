-- Extract the deletions from the solution of `exact`, which also has the lower bound.
-- Inputs: solution(deletions)
-- Output: basket_index, code; one row per deletion
select unnest(deletions, max_depth := 2) from $solution
