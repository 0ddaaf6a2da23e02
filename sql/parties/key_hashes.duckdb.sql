-- Hash each row's key to 64 bits. Equal keys have equal hashes at every site.
-- Inputs: keys(row_index, key_text)
-- Output: row_index, key_hash; one row per input row
select keys.row_index, md5_number_lower(keys.key_text) as key_hash
from $keys as keys
