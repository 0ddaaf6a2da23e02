-- Synthesize a table in one UDF call, and decode its item codes. No original basket is copied.
-- Inputs: packed(chunk), secret_max_counts(secret, highest), threshold(threshold), seed_row(seed),
--   items(item, code), synthesize
-- Output: basket_number, item; one row per line of a synthetic basket
with lines as (
    select unnest($synthesize(
        (select list(chunk) from $packed),
        (select list(max_counts) from $secret_max_counts as max_counts),
        (select threshold from $threshold),
        (select md5(seed) from $seed_row)
    ), max_depth := 2)
)
select basket_number, item from lines join $items using (code)
