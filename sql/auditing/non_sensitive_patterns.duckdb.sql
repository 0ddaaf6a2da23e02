-- Select the mined patterns that contain no secret. In sensitive_matches, basket is a mined
-- pattern's number.
-- Inputs: numbered_patterns(number, *), sensitive_matches(basket)
-- Output: *; one row per non-sensitive pattern, without its number
select * exclude (number) from $numbered_patterns where number not in (select basket from $sensitive_matches)
