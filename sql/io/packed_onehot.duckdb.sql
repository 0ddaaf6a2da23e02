-- Add to a one-hot table the list of each row's true columns.
-- Inputs: table(*), item_selector
-- Output: *, ppdm_items; one row per input row
select
    * exclude (ppdm_names, ppdm_flags),
    list_where(ppdm_names, list_transform(ppdm_flags, lambda flag: case
        when coalesce(flag, 0) in (0, 1) then coalesce(flag, 0) = 1
        else error('DataError: One-hot columns hold true and false, or 1 and 0. List them in item.')
    end)) as ppdm_items
from (
    select
        *,
        struct_keys(struct_pack(*columns($item_selector))) as ppdm_names,
        list_value(*columns($item_selector))::double[] as ppdm_flags
    from $table
)
