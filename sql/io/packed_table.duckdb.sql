-- Add to a table the list of each row's `column=value` items. `ppdm_cells` has a (name, item) pair
-- for every item column, null or not. `1.0` becomes `1`, as nulls can turn integers into floats.
-- Inputs: table(*), item_selector, whitespace, bin_branches
-- Output: *, ppdm_items, ppdm_cells; one row per input row
with texts as (
    select
        *,
        struct_keys(struct_pack(*columns($item_selector))) as ppdm_names,
        list_value(unpack(trim(columns($item_selector)::varchar, $whitespace))) as ppdm_texts
    from $table
),
cells as (
    select * exclude (ppdm_texts), list_transform(ppdm_texts, lambda text, column_index: ppdm_names[column_index] || '=' || case
        when text = '' or text in ('nan', '-nan', 'NaN') then null
        $bin_branches
        when contains(text, '.0') then regexp_replace(text, '^(-?\d+)\.0+$$', '\1')
        else text
    end) as ppdm_cells
    from texts
)
select * exclude (ppdm_names, ppdm_cells), list_filter(ppdm_cells, lambda cell: cell is not null) as ppdm_items,
    list_zip(ppdm_names, ppdm_cells) as ppdm_cells
from cells
