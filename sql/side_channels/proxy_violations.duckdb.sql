-- Report the proxy columns, if a secret violates a limit when they are counted as items.
-- Inputs: proxy_names(name), bounds(count, highest)
-- Output: message; at most one row
select
    format(
        'The kept column "{}" stands for the item, and a secret is not hidden when counted by this '
        || 'proxy column, so nothing was released. Leave it out of keep, or give the lines that '
        || 'share one of its values the same item.',
        string_agg(distinct name, '" or "' order by name asc)
    ) as message
from $proxy_names
where exists (select 1 from $bounds where count > highest)
having count(*) > 0
