"""The audit as a Python object, which computes each attribute on first access."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import polars as pl

from ppdm_duck.auditing.comparison import Comparison, SideEffects, build_comparison
from ppdm_duck.counting.groups import BasketGroups
from ppdm_duck.counting.options import GroupingOptions, Missing
from ppdm_duck.counting.tables import Table
from ppdm_duck.engine.steps import Step, create_frame_step
from ppdm_duck.formatting import Report
from ppdm_duck.hiding.options import HidingConstraints
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.io.source import Source
from ppdm_duck.results import BaseAudit
from ppdm_duck.side_channels.regrouping import select_key_columns


class Damage(NamedTuple):
    """The side effects of hiding on either frequent itemsets or rules.

    Attributes:
        innocent_count: The number of the original's patterns that contain no secret.
        sensitive_count: The number that contain a secret, and so had to be hidden.
        lost_count: The number of non-sensitive patterns that the release no longer has.
        ghost_count: The number of patterns that only the release has.
        misses_cost: `lost_count` as a fraction of `innocent_count`.
        artifacts: `ghost_count` as a fraction of the release's patterns.
    """

    innocent_count: int
    sensitive_count: int
    lost_count: int
    ghost_count: int
    misses_cost: float
    artifacts: float


class _VerdictFrames(NamedTuple):
    secrets: pl.DataFrame
    checks: pl.DataFrame
    unchecked: pl.DataFrame


class _SideEffectResults(NamedTuple):
    lost: pl.DataFrame
    ghosts: pl.DataFrame
    damage: Damage


class AuditedTable(Protocol):
    """The attributes that an audit reads from a table that a backend has opened."""

    @property
    def source(self) -> Any:
        """The backend's handle on the rows."""

    @property
    def columns(self) -> ColumnOptions:
        """The column options, with the names as in the table."""

    @property
    def table(self) -> Table:
        """The rows as steps."""


class AuditBackend(Protocol):
    """The methods that an audit calls on a backend."""

    def create_session(self, label: str, *other_data: Any) -> AbstractContextManager[Any]:
        """Return a session whose `fetch_frame(step)` runs a plan on the current tables."""

    def convert_result(self, rows: pl.DataFrame) -> Any:
        """Return `rows` in the type of the user's table."""


class Audit[TableT](BaseAudit):
    """Whether a release satisfies the constraints, and with which side effects.

    Get one from `ppdm.audit` or `Release.audit`. It names the secrets, so keep it private. Its
    truth value is `passed`. Each attribute is computed on first access, and printing the audit
    mines both tables. Tables have the type of the audited data unless stated otherwise.

    Args:
        backend: The backend that runs the queries.
        original: The table before hiding.
        released: The table after hiding.
        secrets: The secrets, one per row.
        constraints: The limits that each secret must satisfy.
        grouping: The groups in which the limits also apply.
        missing: Whether a secret item that the original lacks is an error.
        rewritten_columns: The columns whose released values `released` does not contain.

    Raises:
        OptionError: An attribute about rules is read without `min_confidence`, or `exposure`
            with a taxonomy.
        TooLargeError: An attribute requires mining more patterns than the result limit.
        DataError: An audited file has changed since it was opened.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> lines = pl.DataFrame({"basket": [1, 1, 2, 2], "item": ["a", "b", "a", "b"]})
        >>> audit = ppdm.audit(lines, lines.head(3), [["a", "b"]], min_count=2)
        >>> audit.passed, audit.lost["itemset"].to_list(), audit.misses_cost
        (True, [['b']], 0.5)
    """

    # Members with a leading underscore are internal to `ppdm_duck.auditing`, not to this class.

    def __init__(
        self,
        backend: AuditBackend,
        original: AuditedTable,
        released: AuditedTable,
        secrets: pl.DataFrame,
        constraints: HidingConstraints,
        grouping: GroupingOptions,
        missing: Missing,
        rewritten_columns: Sequence[str] = (),
    ) -> None:
        self._constraints, self._grouping = constraints, grouping
        self._sources: tuple[Source, Source] = (original.source, released.source)
        self._backend, self._original, self._released = backend, original, released
        self._secrets, self._missing, self._rewritten_columns = secrets, missing, rewritten_columns
        self._convert_result: Callable[[pl.DataFrame], TableT] = backend.convert_result

    @property
    def passed(self) -> bool:
        """Whether every secret is hidden."""
        return bool(self._verdicts["hidden"].all())

    @property
    def secrets(self) -> TableT:
        """Each secret's verdict, and its count, support, confidence and lift before and after."""
        return self._convert_result(self._verdicts)

    @property
    def checks(self) -> TableT:
        """Each secret's `count` in each group (`slice`), and the `highest` count allowed."""
        return self._convert_result(self._verdict_frames.checks)

    @property
    def failed_checks(self) -> pl.DataFrame:
        """The rows of `checks` that failed, always as a Polars frame."""
        return self._verdict_frames.checks.filter(~pl.col("hidden"))

    @property
    def unchecked(self) -> dict[str, str]:
        """The kept columns in whose groups the constraints were not checked, with the reason."""
        return dict(self._verdict_frames.unchecked.rows())

    @property
    def exposure(self) -> TableT:
        """For each `secret` and `probe`, how many non-sensitive itemsets rank at least as high."""
        return self._convert_result(self.exposures)

    @cached_property
    def exposures(self) -> pl.DataFrame:
        """The rows of `exposure`, always as a Polars frame."""
        return self._fetch_frames(self._comparison.exposure)[0]

    @property
    def lost(self) -> TableT:
        """The itemsets that were frequent, contain no secret, and are no longer frequent."""
        return self._convert_result(self._itemset_effects.lost)

    @property
    def ghosts(self) -> TableT:
        """The itemsets that are frequent only in the release."""
        return self._convert_result(self._itemset_effects.ghosts)

    @property
    def lost_rules(self) -> TableT:
        """The rules that held, contain no secret, and no longer hold. Needs `min_confidence`."""
        return self._convert_result(self._rule_effects.lost)

    @property
    def ghost_rules(self) -> TableT:
        """The rules that hold only in the release. Needs `min_confidence`."""
        return self._convert_result(self._rule_effects.ghosts)

    @property
    def extensions(self) -> TableT:
        """The release's rules that extend a side of a `secret`. Needs `min_confidence`."""
        return self._convert_result(self._extensions)

    @property
    def itemset_damage(self) -> Damage:
        """The numbers of non-sensitive, sensitive, lost and ghost itemsets."""
        return self._itemset_effects.damage

    @property
    def rule_damage(self) -> Damage:
        """The numbers of non-sensitive, sensitive, lost and ghost rules. Needs `min_confidence`."""
        return self._rule_effects.damage

    @cached_property
    def hiding_failure(self) -> float:
        """The fraction of the secrets violating a limit in the original that still violate one."""
        return self._fetch_metric(self._comparison.hiding_failure)

    @property
    def misses_cost(self) -> float:
        """The fraction of the non-sensitive frequent itemsets that are lost."""
        return self.itemset_damage.misses_cost

    @property
    def artifacts(self) -> float:
        """The fraction of the release's frequent itemsets that are ghosts."""
        return self.itemset_damage.artifacts

    @cached_property
    def dissimilarity(self) -> float:
        """The sum of the absolute changes in item counts, as a fraction of the original total."""
        return self._fetch_metric(self._comparison.dissimilarity)

    @cached_property
    def weakness(self) -> float:
        """The fraction of the newly hidden secrets whose pairs are all still frequent."""
        return self._fetch_metric(self._comparison.weakness)

    def build_report(self) -> Report:
        """Build the report that printing the audit shows. This mines both tables.

        Returns:
            The verdict and the side effects.
        """
        from ppdm_duck.auditing.display import build_full_report

        return build_full_report(self)

    @cached_property
    def _comparison(self) -> Comparison:
        """The steps from which every attribute is computed."""
        released, columns = self._released.table, self._released.columns
        groups = BasketGroups(
            released, self._grouping, columns.attribute_columns, self._constraints.has_threshold
        )
        key_columns = select_key_columns(released, columns, self._rewritten_columns)
        secrets = create_frame_step(self._secrets)
        return build_comparison(
            self._original.table, groups, secrets, self._constraints, self._missing, key_columns
        )

    @cached_property
    def _verdict_frames(self) -> _VerdictFrames:
        comparison = self._comparison
        return _VerdictFrames(
            *self._fetch_frames(comparison.secrets, comparison.checks, comparison.unchecked)
        )

    @property
    def _verdicts(self) -> pl.DataFrame:
        """The rows of `secrets` as a Polars frame."""
        return self._verdict_frames.secrets

    @cached_property
    def _extensions(self) -> pl.DataFrame:
        return self._fetch_frames(self._comparison.extensions)[0]

    @cached_property
    def _itemset_effects(self) -> _SideEffectResults:
        return self._fetch_side_effects(self._comparison.itemsets)

    @cached_property
    def _rule_effects(self) -> _SideEffectResults:
        return self._fetch_side_effects(self._comparison.rules)

    def _fetch_side_effects(self, effects: SideEffects) -> _SideEffectResults:
        lost, ghosts, damage = self._fetch_frames(effects.lost, effects.ghosts, effects.damage)
        return _SideEffectResults(lost, ghosts, Damage(**damage.row(0, named=True)))

    def _fetch_metric(self, step: Step) -> float:
        return float(self._fetch_frames(step)[0].item())

    def _fetch_frames(self, *steps: Step) -> list[pl.DataFrame]:
        """Run `steps` in one session, so that they share intermediate results."""
        with self._backend.create_session("Auditing", *self._sources) as session:
            return [session.fetch_frame(step) for step in steps]
