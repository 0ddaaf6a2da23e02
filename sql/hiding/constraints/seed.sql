-- Use the given seed, or else a fingerprint of the sensitive baskets and the arguments. A sum is
-- independent of row order. Dropping the letters of a hash converts it to a number in portable SQL.
-- Inputs: sensitive_basket_sizes(basket, size), seed, arguments
-- Output: seed; one row
with hashes as (
    select translate(md5(cast(size as varchar) || ':' || cast(basket as varchar)), 'abcdef', '') as digits
    from $sensitive_basket_sizes as sizes
),
fingerprint as (
    select coalesce(sum(cast(substr(digits || '0', 1, 18) as decimal(18, 0))), 0) as hash_sum from hashes
)
select coalesce($seed, md5($arguments || ':' || cast(hash_sum as varchar))) as seed from fingerprint
