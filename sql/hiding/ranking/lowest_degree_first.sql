-- Prioritize the baskets that support the fewest secrets. A lower `priority` is edited first.
-- Inputs: inverted_file(pattern, basket, degree)
-- Output: pattern, basket, priority; one row per secret and supporting basket
select pattern, basket, degree as priority from $inverted_file as entries
