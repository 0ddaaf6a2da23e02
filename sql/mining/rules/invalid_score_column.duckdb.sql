-- Report a `rank_by` column that is missing or not numeric.
-- Inputs: table(*), name, column
-- Output: message; at most one row
select
    format(
        'The rules need a column "{}" of numbers to be ranked by. Add it with measures or '
        || 'evaluate, or name another with rank_by.',
        $name
    ) as message
from $table
having count(try_cast($column as double)) < greatest(count($column), least(count(*), 1))
