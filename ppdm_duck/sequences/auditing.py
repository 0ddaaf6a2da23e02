"""Compare a release with its original: the secrets' counts, lost patterns and ghost patterns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.auditing.status import format_headline, format_status
from ppdm_duck.errors import TooLargeError
from ppdm_duck.formatting import Report, TextTable
from ppdm_duck.kernels.sequences.matching import contains_any
from ppdm_duck.results import BaseAudit
from ppdm_duck.sequences.mining import decode_patterns, mine_encoded_patterns
from ppdm_duck.sequences.notation import format_pattern
from ppdm_duck.sequences.options import PatternQuery
from ppdm_duck.sequences.secrets import BoundSecrets

_MAX_SECRETS_SHOWN = 25


class _SideEffects(NamedTuple):
    lost: pl.DataFrame
    ghosts: pl.DataFrame
    non_sensitive_count: int


class Audit(BaseAudit):
    """Whether a release of sequences hides its secrets, and with which side effects.

    It names the secrets, so keep it private. Its truth value is `passed`. Reading `lost`, `ghosts`
    or `innocent_count`, or printing the audit, mines both tables once.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> events = pl.DataFrame({"sequence": [1, 1], "order": [1, 2], "item": ["a", "b"]})
        >>> audit = ppdm.sequences.audit(events, events.head(1), [["a", "b"]], min_count=1)
        >>> audit.passed, audit.lost["pattern"].to_list()
        (True, [[['b']]])
    """

    def __init__(
        self,
        before: BoundSecrets,
        after: BoundSecrets,
        query: PatternQuery,
        convert_result: Callable[[pl.DataFrame], Any],
    ) -> None:
        self._before = before
        self._after = after
        self._query = query
        self._convert_result = convert_result

    @property
    def threshold(self) -> int:
        """The lowest count at which a pattern is frequent in the release."""
        return self._query.compute_min_count(self._after.events.nonempty_count)

    @property
    def passed(self) -> bool:
        """Whether every secret is hidden."""
        return bool(self._secret_results["hidden"].all())

    @property
    def secrets(self) -> Any:
        """Each `secret` with `hidden`, `threshold`, `count_before`, `count_after` and `status`."""
        return self._convert_result(self._secret_results)

    @property
    def lost(self) -> Any:
        """The patterns that were frequent, contain no secret, and are no longer frequent."""
        return self._convert_result(self._side_effects.lost)

    @property
    def ghosts(self) -> Any:
        """The patterns frequent only in the release, as emptied sequences lower the threshold."""
        return self._convert_result(self._side_effects.ghosts)

    @property
    def innocent_count(self) -> int:
        """The number of patterns that were frequent and contain no secret."""
        return self._side_effects.non_sensitive_count

    def build_report(self, *, side_effects: bool = True) -> Report:
        """Return the result for each secret, failures first. `side_effects` mines both tables."""
        results = self._secret_results.sort("hidden", maintain_order=True)
        headline = format_headline(results["status"], f"under a count of {self.threshold:,}")
        rows = [
            [format_pattern(secret), format_status(status), f"{before:,} → {after:,}"]
            for secret, _, _, before, after, status in results.head(_MAX_SECRETS_SHOWN).rows()
        ]
        parts: list[TextTable | str] = [TextTable(["Secret", "Hidden", "Count"], rows)]
        if results.height > len(rows):
            parts.append(f"and {results.height - len(rows):,} more")
        if side_effects:
            parts.append(self._format_side_effects())
        return Report(self.passed, headline, parts)

    def _format_side_effects(self) -> str:
        try:
            lost, ghosts, total = self._side_effects
        except TooLargeError as error:
            return f"Side effects were not counted. {error}"
        return f"Lost {lost.height:,} of {total:,} innocent patterns. Ghosts: {ghosts.height:,}."

    @cached_property
    def _secret_results(self) -> pl.DataFrame:
        before = self._before.counts[self._before.distinct_indices]
        after = self._after.counts[self._after.distinct_indices]
        original_threshold = self._query.compute_min_count(self._before.events.nonempty_count)
        return pl.DataFrame(
            {
                "secret": pl.Series(self._before.patterns, dtype=pl.List(pl.List(pl.String))),
                "hidden": after < self.threshold,
                "threshold": np.full(len(after), self.threshold),
                "count_before": before,
                "count_after": after,
                "status": np.select(
                    [after >= self.threshold, before + after == 0, before < original_threshold],
                    ["exposed", "never occurs", "already under"],
                    "hidden",
                ),
            }
        )

    @cached_property
    def _side_effects(self) -> _SideEffects:
        original, released = self._before.events, self._after.events
        frequent = mine_encoded_patterns(original, self._query, original.nonempty_count)
        before = decode_patterns(original, frequent, original.nonempty_count)
        is_sensitive = contains_any(
            frequent.patterns.map_items(self._before.normalized_codes),
            self._before.distinct_patterns,
        )
        frequent = mine_encoded_patterns(released, self._query, released.nonempty_count)
        after = decode_patterns(released, frequent, released.nonempty_count)
        non_sensitive = before.filter(~is_sensitive)
        return _SideEffects(
            lost=_subtract_patterns(non_sensitive, after),
            ghosts=_subtract_patterns(after, before),
            non_sensitive_count=non_sensitive.height,
        )


def _subtract_patterns(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """Return the patterns of `left` that are not in `right`, by descending count."""
    difference = left.join(right, "pattern", "anti", maintain_order="left")
    return difference.sort("count", descending=True, maintain_order=True)
