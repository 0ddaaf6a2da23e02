-- Run the kernel inspect_kept_columns.
-- Inputs: inspect_kept_columns, packed_reference(packed), packed_original(packed),
--   packed_remaining(packed), sample_values(lengths), numbered_columns(column_number, name),
--   options_json
-- Output: column_number, message, factors, slope, intercept, decimals, name; one row per column
--   with a finding
with list_columns as (
    select list(distinct column_number) as column_numbers
    from $sample_values, $numbered_columns
    where lengths[column_number] is not null
),
findings as (
    select unnest($inspect_kept_columns(
        reference.packed, original.packed, remaining.packed, column_numbers, $options_json
    )) as finding
    from $packed_reference as reference, $packed_original as original, $packed_remaining as remaining,
        list_columns
)
select finding.*, name from findings join $numbered_columns on column_number = finding.column_number
