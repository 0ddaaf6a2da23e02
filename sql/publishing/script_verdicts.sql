-- List each secret's verdict for an audit script, in column types that every engine supports.
-- Inputs: secrets(position, secret), ids(position, pattern),
--   verdicts(pattern, hidden, threshold, count_before, count_after, status)
-- Output: position, secret, hidden, threshold, count_before, count_after, status; one row per secret
select
    secrets.position,
    secrets.secret,
    verdicts.hidden,
    verdicts.threshold,
    verdicts.count_before,
    verdicts.count_after,
    verdicts.status
from $secrets as secrets
join $ids as ids on ids.position = secrets.position
join $verdicts as verdicts on verdicts.pattern = ids.pattern
