-- Report secrets that exceed a limit in the release. No edit can satisfy a limit that the published
-- baskets exceed by themselves, so that case has its own advice.
-- Inputs: bounds(pattern, slice, count, highest), editable_matches(pattern, slice),
--   has_published_baskets, advice
-- Output: message; one row if any limit is exceeded
with editable as (
    select pattern, slice, count(*) as count from $editable_matches as matching group by pattern, slice
)
select
    'The recount found ' || cast(count(distinct bounds.pattern) as varchar)
    || ' secret(s) not hidden within the limits, so nothing was released. '
    || case
        when $has_published_baskets and max(bounds.count - coalesce(editable.count, 0) - bounds.highest) > 0
        then 'Baskets that were published before exceed the limits by themselves, and cannot be '
            || 'changed. Go back to the earlier secrets and limits, or stop sharing.'
        else $advice
    end as message
from $bounds as bounds
left join editable on editable.pattern = bounds.pattern and editable.slice = bounds.slice
where bounds.count > bounds.highest
having count(*) > 0
