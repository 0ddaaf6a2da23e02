-- Find basket ids that have the same normalized form, such as `A1` and `a1 `.
-- Inputs: matching_lines(basket), normalized_id_sql
-- Output: basket, normalized_id; one row per such basket that has an item of a secret
with normalized as (
    select
        basket,
        id_text,
        -- Most ids need nothing but lowercasing, which is several times faster.
        case
            when regexp_matches(id_text, '^[0-9A-Za-z_#-]+$$') then lower(id_text)
            else $normalized_id_sql
        end as normalized_id
    from (
        select basket, cast(basket as varchar) as id_text
        from $matching_lines as matching_lines
        group by basket
    ) as ids
),
ambiguous as (
    select
        basket,
        normalized_id,
        id_text = trim(id_text) and id_text not in (lower(id_text), upper(id_text)) as is_mixed_case
    from normalized
    where normalized_id in (
        select normalized_id from normalized group by normalized_id having count(*) > 1
    )
)
select basket, normalized_id
from ambiguous
-- Return no rows if over three quarters of the colliding ids are mixed-case, which indicates
-- generated case-sensitive ids, such as base 62. An id with several spellings usually has one that
-- is in a single case or has outer spaces.
where (select avg(case when is_mixed_case then 1.0 else 0.0 end) from ambiguous) <= 0.75
