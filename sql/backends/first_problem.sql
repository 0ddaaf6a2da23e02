-- Prefix a check's first message with the name of its error class, for a script to raise.
-- Inputs: problems(message), error
-- Output: message; one row, which is null if the check passed
select $error || ': ' || min(message) as message from $problems as problems
