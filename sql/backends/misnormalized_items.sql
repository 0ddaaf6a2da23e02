-- Report items that contain a fragment whose probe the engine normalizes differently from Python.
-- Inputs: items(item), probes(fragment, probe, expected), normalized_probe
-- Output: message; one row if any item does
select
    'This engine cannot normalize the item "' || min(items.item) || '", which may be a spelling of '
    || 'a secret item. Convert the item column to trimmed, lowercase NFC text, or use the Python '
    || 'functions.' as message
from (
    select fragment
    from (select *, $normalized_probe as actual from $probes as probes) as normalized
    where coalesce(actual, '') <> expected
) as failed
cross join $items as items
where replace(cast(items.item as varchar), failed.fragment, '') <> cast(items.item as varchar)
having count(*) > 0
