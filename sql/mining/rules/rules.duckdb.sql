-- Read a user's rules with their scores. A side is a list or, from a CSV file, its JSON text.
-- Inputs: table(antecedent, consequent, *), scores_sql
-- Output: position, antecedent, consequent, scores; one row per rule
with element as (
    select [coalesce(stored, '')] as plain
    from (select unnest([antecedent, consequent], recursive := true) as stored from $table)
)
select
    cast(row_number() over () - 1 as integer) as position,
    list_sort(case
        when typeof(columns(['antecedent', 'consequent'])) like '%]'
        then cast_to_type(columns(['antecedent', 'consequent']), ppdm_side)
        else try(cast_to_type(columns(['antecedent', 'consequent'])::json, ppdm_side))
    end, 'asc') as '\0',
    $scores_sql as scores
from (select *, cast_to_type(null, (select plain from element)) as ppdm_side from $table)
