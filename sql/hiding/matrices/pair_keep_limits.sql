-- Count the keepable cells of each marked pair's victim, and how many may stay if the pair is to be
-- infrequent.
-- Inputs: marked_baskets(basket, partner, victim), keepable_cells(basket, normalized_item),
--   threshold(threshold)
-- Output: normalized_item, keepable_count, max_kept; one row per marked pair with a keepable cell
select marked.victim as normalized_item, count(*) as keepable_count, threshold.threshold - 1 as max_kept
from $marked_baskets as marked
join $keepable_cells as keepable
    on keepable.basket = marked.basket and keepable.normalized_item = marked.victim
cross join $threshold as threshold
group by marked.partner, marked.victim, threshold.threshold
