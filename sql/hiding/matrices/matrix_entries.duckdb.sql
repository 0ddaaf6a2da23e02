-- List the off-diagonal entries in the victims' columns: -1 hides a pair, and 1 preserves one.
-- Inputs: marked_pairs(partner, victim), non_sensitive_items(itemset_index, length, normalized_item),
--   has_positive_entries
-- Output: partner, victim, entry; one row per nonzero entry
select distinct partner, victim, -1 as entry from $marked_pairs
union all
select distinct partner.normalized_item, victim.normalized_item, 1
from (from $non_sensitive_items where length = 2) as partner
join (from $non_sensitive_items where length = 2) as victim using (itemset_index)
where $has_positive_entries
    and partner.normalized_item <> victim.normalized_item
    and victim.normalized_item in (select marked.victim from $marked_pairs as marked)
    and not exists (
        from $marked_pairs as marked
        where least(marked.partner, marked.victim) = least(partner.normalized_item, victim.normalized_item)
            and greatest(marked.partner, marked.victim) = greatest(partner.normalized_item, victim.normalized_item)
    )
