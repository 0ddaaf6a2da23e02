"""Formatting of `status`, which distinguishes hidden secrets from those that needed no hiding."""

from collections import Counter
from collections.abc import Iterable

_LABELS = {"hidden": "yes", "exposed": "NO"}


def format_status(status: str) -> str:
    """Return the text of a secret's cell in the column "Hidden"."""
    return _LABELS.get(status, status)


def format_headline(statuses: Iterable[str], limits: str) -> str:
    """Return the verdict as a sentence. `limits` reads like "under a count of 5"."""
    counts = Counter(statuses)
    verdict = "FAILED" if counts["exposed"] else "PASSED"
    clauses = [f"{verdict}: {counts['hidden']:,} of {counts.total():,} hidden {limits}"]
    if count := counts["already under"]:
        clauses.append(f"{count:,} already under it in the original")
    if count := counts["never occurs"]:
        clauses.append(f"{count:,} never occur{'s' * (count == 1)} in the original")
    return f"{'; '.join(clauses)}."
