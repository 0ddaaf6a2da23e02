-- List the ratio limits. Each requires: support <= ratio * the product of its factors' supports.
-- For an itemset, max_confidence limits every rule whose antecedent is all its items but one.
-- `min_ratio` is the lower end of a typical lift's band.
-- Inputs: patterns(position, itemset, antecedent, consequent), pattern_ids(position, pattern),
--   distinct_items(pattern), typical_bands(pattern, lower_lift, upper_lift), max_lift,
--   max_confidence
-- Output: limit_id, pattern, measure, ratio, min_ratio, factors; one row per ratio limit
with secrets as (
    select *, coalesce(len(antecedent), 0) > 0 as is_rule, list_transform(itemset, lambda x: [x]) as items
    from $patterns join $pattern_ids using (position)
    where pattern in (select pattern from $distinct_items group by pattern having count(*) > 1)
),
ratios as (
    select pattern, 'lift' as measure, $max_lift::double as ratio, null::double as min_ratio,
        if(is_rule, [antecedent, consequent], items) as factors
    from secrets where $max_lift is not null
    union
    select pattern, 'lift', upper_lift, lower_lift, items from secrets join $typical_bands using (pattern)
    union
    select pattern, 'confidence', $max_confidence, null, [unnest(if(
        is_rule,
        [antecedent],
        list_transform(itemset, lambda x: list_filter(itemset, lambda other: other <> x))
    ))]
    from secrets where $max_confidence is not null
)
select row_number() over (order by pattern asc, measure asc, factors::varchar asc) as limit_id, * from ratios
