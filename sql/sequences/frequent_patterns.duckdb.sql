-- Mine all events in one UDF call, and decode the item codes of the patterns.
-- Inputs: events(sequence, order_text, item), dictionary(item, code), mine_sequences, order_name,
--   query_json
-- Output: pattern, count, support; one row per frequent pattern
with udf_result as materialized (
    select $mine_sequences(
        list(events.sequence), list(events.order_text), list(dictionary.code), $order_name, $query_json
    ) as patterns
    from $events as events
    left join $dictionary as dictionary on dictionary.item = events.item
)
select
    list_transform(
        encoded.pattern, lambda itemset: list_transform(itemset, lambda code: decoder.items[code + 1])
    ) as pattern,
    encoded.count,
    encoded.support
from (select unnest(patterns) as encoded from udf_result),
    (select list(item order by code asc) as items from $dictionary) as decoder
