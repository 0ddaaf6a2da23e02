-- Randomize all baskets in one UDF call, and decode the codes with the public item list.
-- Inputs: packed(chunk), public_items(item, code), randomize_baskets, response_json, seed
-- Output: basket, item; one row per noisy line, and one with a null item per empty basket
select noisy.line.basket, public_items.item
from (
    select unnest(
        $randomize_baskets(list(chunk), (select count(*) from $public_items), $response_json, $seed)
    ) as line
    from $packed
) as noisy
left join $public_items as public_items on public_items.code = noisy.line.code
