-- Select the rules that hold for any value of the unknowns, with their highest antecedent count.
-- Inputs: rules(count, antecedent_count, confidence, lift, uncertain_count, *), min_confidence
-- Output: *; one row per such rule
select * exclude (uncertain_count, lift) replace (
    antecedent_count + uncertain_count as antecedent_count,
    count / (antecedent_count + uncertain_count) as confidence
)
from $rules
where count
    >= $min_confidence::decimal(25, 24) * (antecedent_count + uncertain_count)::decimal(13, 0)
