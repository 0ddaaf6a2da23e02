-- Add the proxy lines to the released lines, as a recipient who reads the labels would. Return no
-- rows if there are no proxy lines, because the recount would not change.
-- Inputs: lines(basket, item), proxy_lines(basket, item)
-- Output: basket, item; one row per line or proxy line
select basket, item from $lines as lines where exists (select 1 from $proxy_lines as proxy_lines)
union all
select basket, item from $proxy_lines as proxy_lines
