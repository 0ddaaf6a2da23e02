-- Report a `disclosure` list whose length differs from the number of secrets.
-- Inputs: patterns(position), fraction_count
-- Output: message; at most one row
select
    format(
        'disclosure has {} value(s) for {} secret(s). Give one for each secret, or one number.',
        $fraction_count, count(*)
    ) as message
from $patterns
having count(*) <> $fraction_count
