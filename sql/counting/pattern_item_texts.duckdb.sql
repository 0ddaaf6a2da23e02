-- Convert each item of each pattern to text. A number or a time is first cast to the data's item
-- type, so 1 matches 1.0, and a timestamp matches the same instant in another time zone. Text
-- matches only the integer with the same spelling: 007 never matches 7. `given` is the item before
-- conversion.
-- Inputs: patterns(position, itemset), item_type_source(item)
-- Output: position, given, item; one row per item of each pattern
with items as (
    select
        position,
        unnest(itemset) as given,
        cast_to_type(null, (select item from $item_type_source)) as typed_null
    from $patterns
),
conversions as (
    select
        *,
        try(cast_to_type(given::varchar, typed_null))::varchar as converted,
        regexp_matches(typeof(typed_null), '^(FLOAT|DOUBLE|DECIMAL)')
            or (typeof(typed_null) like '%INT%' and typeof(given) <> 'VARCHAR') as is_number
    from items
)
select
    position,
    given,
    case
        when is_number and try_cast(given::varchar as double) in (
            try_cast(converted as double),
            try_cast(try(cast_to_type(converted, typed_null)) as double)
        )
        then converted
        when regexp_matches(typeof(typed_null), '^(TIME|INTERVAL)') and converted is not null
        then converted
        else given::varchar
    end as item
from conversions
