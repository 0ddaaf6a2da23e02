-- List the edits of a method that inserts or blocks. A cell that was present has one for each
-- variant.
-- Inputs: present_variants(basket, item), proposal(basket, item, was_present), is_blocking
-- Output: basket, item, action; one row per edit
select basket, item, 'block' as action from $present_variants
union all
select basket, item, if($is_blocking, 'block absent', 'insert') from $proposal where not was_present
