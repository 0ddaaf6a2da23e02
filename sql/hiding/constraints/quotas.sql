-- Compute the quotas: by how much each secret's count must decrease in each group.
-- Inputs: group_counts(pattern, slice, count), target_counts(pattern, slice, highest)
-- Output: quota_id, pattern, slice, required_reduction; one row per secret and group
select
    row_number() over (order by counts.pattern asc, md5(counts.slice) asc) as quota_id,
    counts.pattern,
    counts.slice,
    greatest(counts.count - coalesce(targets.highest, counts.count), 0) as required_reduction
from $group_counts as counts
left join $target_counts as targets on targets.pattern = counts.pattern and targets.slice = counts.slice
