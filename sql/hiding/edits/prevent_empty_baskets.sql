-- Remove the most frequent item from the victims of a basket that would lose all its items. One
-- remaining item cannot support a longer secret. An item that is itself a secret is still deleted.
-- Inputs: victims(basket, normalized_item), basket_codes(basket, code),
--   item_variants(normalized_item, code), pattern_items(normalized_item, code, length),
--   item_supports(normalized_item, count)
-- Output: basket, normalized_item; one row per victim
with victims as (
    select distinct basket, normalized_item from $victims as victims
),
only_secret_items as (
    select lines.basket
    from $basket_codes as lines
    left join (select distinct code from $pattern_items as pattern_items) as secret_codes
        on secret_codes.code = lines.code
    group by lines.basket
    having count(*) = count(secret_codes.code)
),
emptied as (
    select lines.basket
    from $basket_codes as lines
    join only_secret_items on only_secret_items.basket = lines.basket
    join $item_variants as variants on variants.code = lines.code
    left join victims on victims.basket = lines.basket and victims.normalized_item = variants.normalized_item
    group by lines.basket
    having count(*) = count(victims.normalized_item)
),
retained as (
    select
        victims.basket,
        victims.normalized_item,
        row_number() over (
            partition by victims.basket order by supports.count desc, md5(victims.normalized_item) asc
        ) as item_rank
    from victims
    join emptied on emptied.basket = victims.basket
    join $item_supports as supports on supports.normalized_item = victims.normalized_item
    where not exists (
        select 1 from $pattern_items as pattern_items
        where pattern_items.length = 1 and pattern_items.normalized_item = victims.normalized_item
    )
)
select basket, normalized_item
from victims
where not exists (
    select 1
    from retained
    where retained.item_rank = 1 and retained.basket = victims.basket
        and retained.normalized_item = victims.normalized_item
)
