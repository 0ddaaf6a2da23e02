"""The public function that hides secrets in mined patterns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ppdm_duck.counting.options import Missing
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import create_frame_step
from ppdm_duck.hiding.pattern_sharing import build_pattern_sharing_plan
from ppdm_duck.io import dataframes
from ppdm_duck.io.mined_patterns import read_mined_patterns
from ppdm_duck.io.paths import Paths
from ppdm_duck.io.patterns import read_patterns

if TYPE_CHECKING:
    from ppdm_duck.surfaces.api.table_type import TableT


@dataclass(frozen=True, eq=False)
class SharedPatterns[Table]:
    """The result of `hide_patterns`. Only `patterns` is safe to share.

    Attributes:
        patterns: The remaining rows, in the type of the input.
        blocked: Each `itemset` whose supersets were removed: a secret, or a pair within one.
        pattern_count: The number of input rows.
        sensitive_count: The number of input rows that contain a secret.
        shared_count: The number of rows in `patterns`.
        side_effect_factor: The fraction of the non-sensitive rows that were removed.
        recovery_factor: The fraction of the secrets that can still be inferred, which is 0.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> mined = pl.DataFrame({"itemset": [["a"], ["b"], ["a", "b"]]})
        >>> shared = ppdm.hide_patterns(mined, [["a", "b"]])
        >>> shared.pattern_count, shared.sensitive_count, shared.shared_count
        (3, 1, 2)
    """

    patterns: Table = field(repr=False)
    blocked: Table = field(repr=False)
    pattern_count: int
    sensitive_count: int
    shared_count: int
    side_effect_factor: float
    recovery_factor: float


def hide_patterns(
    itemsets_or_rules: TableT | Paths,
    secrets: Any,
    *,
    seed: int | str | None = None,
    missing: Missing = "error",
) -> SharedPatterns[TableT]:
    """Remove the mined patterns from which a secret could be inferred, and verify the result.

    A pattern is removed if it contains a secret, or the pair of items that is selected to block a
    secret of three or more items. The other rows keep their columns and their order.

    Args:
        itemsets_or_rules: A table or file of mined itemsets or rules.
        secrets: A list of itemsets and `Rule`s, or a table or file with the column `itemset`, or
            with `antecedent` and `consequent`.
        seed: Breaks ties among pairs.
        missing: "ignore" accepts no secrets, and secrets with an item that no pattern has.

    Returns:
        A `SharedPatterns`. Only its `patterns` is safe to share.

    Raises:
        DataError: `itemsets_or_rules` cannot be read.
        SecretError: A secret is malformed, or names an item that the patterns lack.
        RecountError: A secret can still be inferred from the remaining patterns.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> mined = pl.DataFrame({"itemset": [["a"], ["b"], ["a", "b"]]})
        >>> shared = ppdm.hide_patterns(mined, [["a", "b"]])
        >>> shared.patterns["itemset"].to_list()
        [['a'], ['b']]
    """
    rows = read_mined_patterns(itemsets_or_rules)
    pattern_step, secret_step = (
        create_frame_step(read_patterns(rows)),
        create_frame_step(read_patterns(secrets)),
    )
    plan = build_pattern_sharing_plan(pattern_step, secret_step, seed, missing)
    with open_session("Hiding patterns") as session:
        positions, blocked, summary = map(
            session.fetch_frame, (plan.positions, plan.blocked, plan.summary)
        )
    return SharedPatterns(
        dataframes.convert_to_input_type(
            itemsets_or_rules, rows[positions.to_series() - 1], typed_columns=rows.columns
        ),
        dataframes.convert_to_input_type(itemsets_or_rules, blocked),
        **summary.row(0, named=True),
    )
