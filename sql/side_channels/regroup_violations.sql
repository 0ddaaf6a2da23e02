-- Select the secrets that violate a limit under a key. With disclosure, a count may also reach the
-- disclosed fraction of the original count. disclosure_bounds is empty without that option.
-- Inputs: bounds(pattern, slice, measure, count, highest), group_counts(pattern, slice, count),
--   disclosure_bounds(pattern, highest)
-- Output: pattern, slice, measure, count, highest; one row per violated limit
select bounds.pattern, bounds.slice, bounds.measure, bounds.count, bounds.highest
from $bounds as bounds
where bounds.slice <> '' and bounds.count > bounds.highest
    and not exists (select 1 from $disclosure_bounds as disclosed)
union all
select counts.pattern, counts.slice, 'disclosure', counts.count, disclosed.highest
from $group_counts as counts
join $disclosure_bounds as disclosed on disclosed.pattern = counts.pattern
left join $bounds as bounds on bounds.pattern = counts.pattern and bounds.slice = counts.slice
where counts.slice <> '' and counts.count > greatest(disclosed.highest, coalesce(bounds.highest, 0))
