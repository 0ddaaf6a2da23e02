-- Sample the keepable cells that stay. Each victim gets the highest probability at which all its
-- limits are at least `z_score` standard deviations above the expected number of kept cells
-- (Wilson's bound).
-- Inputs: keep_limits(normalized_item, keepable_count, max_kept),
--   keepable_cells(basket, normalized_item), seed_row(seed), z_score
-- Output: basket, normalized_item; one row per kept cell
with limits as (
    select
        normalized_item,
        cast(keepable_count as double) as keepable_count,
        cast(greatest(max_kept, 0) as double) as max_kept
    from $keep_limits as limits
    where keepable_count > greatest(max_kept, 0)
),
probabilities as (
    select
        normalized_item,
        min(
            (2 * max_kept + $z_score * $z_score
                - $z_score * sqrt($z_score * $z_score + 4 * max_kept * (1 - max_kept / keepable_count)))
            / (2 * (keepable_count + $z_score * $z_score))
        ) as probability
    from limits
    group by normalized_item
)
select keepable.basket, keepable.normalized_item
from $keepable_cells as keepable
left join probabilities on probabilities.normalized_item = keepable.normalized_item
cross join $seed_row as seed_row
where cast(substr(
    translate(
        md5(seed_row.seed || ':' || cast(keepable.basket as varchar) || ':' || keepable.normalized_item), 'abcdef', ''
    ) || '000000000', 1, 9
) as bigint) < 1000000000 * coalesce(probabilities.probability, 1)
