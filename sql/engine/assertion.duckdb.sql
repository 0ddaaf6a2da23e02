-- Fail the query with the first message in sort order, if there is one.
-- Inputs: problems(message), error_name
-- Output: passed; one row
select count(error(concat($error_name, ': ', message))) = 0 as passed
from (select message from $problems order by message asc limit 1)
