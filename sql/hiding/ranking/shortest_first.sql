-- Prioritize the baskets with the fewest items. A lower `priority` is edited first.
-- Inputs: inverted_file(pattern, basket, size)
-- Output: pattern, basket, priority; one row per secret and supporting basket
select pattern, basket, size as priority from $inverted_file as entries
