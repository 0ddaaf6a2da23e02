-- Add a column's text under an alias, with each variant replaced by its representative.
-- Inputs: rows(*), representatives(variant, representative), column_text, alias
-- Output: *; one row per input row
select source.*, coalesce(mapping.representative, $column_text) as $alias
from $rows as source
left join $representatives as mapping on mapping.variant = $column_text
