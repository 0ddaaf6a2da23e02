-- List each basket's distinct item codes (-1 for a null item), with a 64-bit hash of its key.
-- Equal keys have equal hashes at every site. key_text is an SQL expression on lines.basket.
-- Inputs: lines(basket, item), dictionary(item, code), key_text
-- Output: key_hash, codes; one row per basket
select
    md5_number_lower($key_text) as key_hash,
    list(distinct coalesce(dictionary.code, -1)) as codes
from $lines as lines
left join $dictionary as dictionary on dictionary.item = lines.item
group by lines.basket
