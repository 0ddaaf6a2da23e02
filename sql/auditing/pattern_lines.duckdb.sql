-- Convert mined patterns to lines, with each pattern's number as the basket id.
-- Inputs: numbered_patterns(number, *), items_expression
-- Output: basket, item; one row per pattern and item
select number as basket, unnest($items_expression) as item from $numbered_patterns
