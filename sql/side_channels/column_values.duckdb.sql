-- Read each row's kept columns as numbers, whatever their types. A list is read as its length.
-- Integers are read separately, because a double cannot distinguish consecutive long ids.
-- lengths, numbers, integers and texts are lists with an expression per kept column. The hash of a
-- blank text is 0.
-- Inputs: cells(is_list, item, items, record, *), basket, lengths, numbers, integers, texts
-- Output: position, basket, size, item_hash, lengths, numbers, integers, hashes; one row per cell
select
    record.ppdm_position as position,
    $basket as basket,
    case when is_list then coalesce(len(items), 0) else 1 end as size,
    (hash(item) >> 1)::bigint as item_hash,
    $lengths as lengths,
    $numbers as numbers,
    $integers as integers,
    list_transform($texts, lambda text: case
        when trim(text) not in ('', 'nan') then (hash(text) >> 1 | 1)::bigint else 0
    end) as hashes
from $cells as cells
