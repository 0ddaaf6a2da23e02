-- Replace one column with the HMAC-SHA256 of its text (RFC 2104), truncated to 128 bits.
-- A float drops its `.0`, because pandas converts integer ids to floats if any is null.
-- Inputs: rows(*), hmac_pads(inner_pad, outer_pad), column
-- Output: *; one row per input row
select ppdm_rows.* replace (
    left(sha256(ppdm_pads.outer_pad || from_hex(sha256(ppdm_pads.inner_pad || encode(case
        when typeof(ppdm_rows.$column) in ('FLOAT', 'DOUBLE')
        then regexp_replace(ppdm_rows.$column::varchar, '\.0$$', '')
        else ppdm_rows.$column::varchar
    end)))), 32) as $column
)
from $rows as ppdm_rows, $hmac_pads as ppdm_pads
