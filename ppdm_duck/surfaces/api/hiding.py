"""The public functions that hide secrets and audit a release."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

import polars as pl

from ppdm_duck.auditing.audit import Audit
from ppdm_duck.auditing.options import AuditOptions
from ppdm_duck.backends.base import PatternLookup
from ppdm_duck.backends.lazy import run_row_filter
from ppdm_duck.backends.selection import get_backend
from ppdm_duck.counting.options import GroupingOptions, Missing
from ppdm_duck.hiding.options import HiddenBy, MethodOptions
from ppdm_duck.io.bins import Bins
from ppdm_duck.io.columns import BASKET, ITEM, Layout, Names
from ppdm_duck.io.paths import PathLike, Paths
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.io.source import Source
from ppdm_duck.options import document_options, parse_options
from ppdm_duck.publishing.options import HideOptions, parse_hide_options
from ppdm_duck.publishing.release import PreviousRelease, Release, create_release
from ppdm_duck.publishing.runner import run_release_on_source
from ppdm_duck.validation import Proportion

if TYPE_CHECKING:
    from ppdm_duck.surfaces.api.table_type import TableT

_LEDGER_PARAMETERS = ("previous", "ledger", "dry_run")


@document_options(HideOptions)
def hide(
    data: TableT | Paths,
    secrets: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    keep: Names = (),
    min_support: Proportion | None = None,
    min_count: int | None = None,
    min_confidence: Proportion | None = None,
    disclosure: Proportion | Sequence[Proportion] | None = None,
    max_lift: Proportion | Literal["typical"] | None = None,
    max_confidence: Proportion | None = None,
    damage_support: Proportion | None = None,
    block_inference: bool = False,
    by: Names = (),
    period: str | None = None,
    min_group_count: int = GroupingOptions.min_group_count,
    method: str = MethodOptions.method,
    margin: Proportion = MethodOptions.margin,
    seed: int | str | None = None,
    effort: float | None = None,
    window: int | None = None,
    protect: Any = None,
    cost: str | None = None,
    max_lost: int | None = None,
    max_deletions: int | None = None,
    max_cost: Proportion | None = None,
    renumber: Names = (),
    recompute: Names = (),
    pseudonymize: Names = (),
    key: str | None = None,
    missing: Missing = "error",
    previous: PreviousRelease | None = None,
    ledger: PathLike | None = None,
    dry_run: bool = False,
    into: str | None = None,
) -> Release[TableT]:
    """Edit `data` until every secret satisfies the given limits, and verify the result.

    Give a threshold (`min_support` or `min_count`), ratio limits (`max_lift`, `max_confidence`),
    or both. They hold in the whole table, in the groups of `by` and `period`, and in those of each
    kept column with few values.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, a `PostgresTable`, a Spark
            frame, or the path of files.
        secrets: A list of itemsets and `Rule`s, or a table or file with the column `itemset`, or
            with `antecedent` and `consequent`.
        **options
        previous: An earlier `Release`, its ledger, or a ledger's path. Its baskets never change.
        ledger: The path of a ledger to continue, which is saved before the release is returned.
        dry_run: Make the same release, and do not save `ledger`.
        into: The name of the table to create for the release, in PostgreSQL.

    Returns:
        A `Release`. Only its `data` is safe to share.

    Raises:
        OptionError: An option is invalid, conflicts with another, or is not supported here.
        DataError: The data appears to be misread, or a kept column would reveal the edits.
        SecretError: A secret is malformed, or names an item that the data lacks.
        RecountError: The edited data violates a limit.
        BudgetError: Hiding exceeds `max_lost`, `max_deletions` or `max_cost`.
        LedgerError: The ledger is unreadable, is in use, or does not fit the job.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> release = ppdm.hide(lines, [["skim milk", "green paper"]], **columns, min_support=0.02)
        >>> release.audit.passed
        True
    """
    options = dict(locals())
    arguments = {
        name: options.pop(name) for name in ("data", "secrets", "into", *_LEDGER_PARAMETERS)
    }
    return create_release(options=options, **arguments)


def release(policy: PathLike, *, dry_run: bool = False) -> Release[pl.DataFrame]:
    """Run the job in a policy file: hide, save the ledger, and write the release and its reports.

    Args:
        policy: The path of a TOML file. Its keys are the options of `hide`, and the job's files.
        dry_run: Return the same release, and write nothing.

    Returns:
        The `Release`, with Polars frames.

    Raises:
        OptionError: The policy is malformed. The errors of `hide` apply too.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> import ppdm_duck as ppdm
        >>> text = '''
        ... version = 1
        ... source = "orders.parquet"
        ... output = "shared.parquet"
        ... basket = "order_id"
        ... item = "sku"
        ... min_support = 0.02
        ... secrets = ["skim milk => green paper"]
        ... '''
        >>> with TemporaryDirectory() as directory:
        ...     ppdm.demo_store(2000).write_parquet(Path(directory, "orders.parquet"))
        ...     _ = Path(directory, "policy.toml").write_text(text)
        ...     ppdm.release(Path(directory, "policy.toml")).audit.passed
        True
    """
    from ppdm_duck.publishing.policy import read_policy

    return read_policy(policy).run(dry_run=dry_run)


@document_options(AuditOptions, exclude=["keep"])
def audit(
    data: TableT | Paths,
    released: Any,
    secrets: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    bins: Bins | None = None,
    taxonomy: Any = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    min_confidence: Proportion | None = None,
    disclosure: Proportion | Sequence[Proportion] | None = None,
    max_lift: Proportion | Literal["typical"] | None = None,
    max_confidence: Proportion | None = None,
    damage_support: Proportion | None = None,
    block_inference: bool = False,
    by: Names = (),
    period: str | None = None,
    min_group_count: int = GroupingOptions.min_group_count,
    missing: Missing = "error",
    hidden_by: HiddenBy = "support",
    predicted: bool = False,
) -> Audit[TableT]:
    """Check a release, whoever made it, against its original and the given limits.

    The verdict is counted now. Side effects are mined when they are first accessed.

    Args:
        data: A Polars, pandas or Arrow table, a DuckDB relation, a `PostgresTable`, a Spark
            frame, or the path of files.
        released: The release, of any type that the same backend reads.
        secrets: A list of itemsets and `Rule`s, or a table or file with the column `itemset`, or
            with `antecedent` and `consequent`.
        **options

    Returns:
        An `Audit`, whose truth value says whether every secret is hidden.

    Raises:
        OptionError: An option is invalid, conflicts with another, or is not supported here.
        DataError: A table appears to be misread, or the two cannot be compared.
        SecretError: A secret is malformed, or names an item that the data lacks.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> ppdm.audit(lines, lines, [["skim milk", "green paper"]], **columns, min_count=40).passed
        False
    """
    values = dict(locals())
    data, released, secrets = (values.pop(name) for name in ("data", "released", "secrets"))
    backend = get_backend(data)
    options = parse_options(AuditOptions, values, backend.name)
    patterns = read_patterns(secrets)
    lookup = PatternLookup([patterns])
    with backend.create_session("Auditing", released) as session:
        original = backend.open_table(session, options.columns, lookup)
        release_table = backend.open_release(
            session,
            released,
            options.columns,
            lookup,
            group_columns=options.grouping.column_names,
            may_be_blocked=hidden_by == "interval",
        )
    result: Audit[TableT] = Audit(
        backend, original, release_table, patterns, options.constraints, options.grouping, missing
    )
    _ = result.passed  # so that bad input fails this call, not a later attribute
    return result


def hide_in_frame(data: TableT, secrets: Any, **options: Any) -> TableT:
    """Return only `hide(...).data`. For a LazyFrame, defer the work until it is collected."""
    # A deferred plan must have the schema of `data`, and must not write a ledger.
    if {*_LEDGER_PARAMETERS, "pseudonymize", "recompute"} & options.keys():
        return hide(data, secrets, **options).data
    parsed_options, patterns = parse_hide_options(options), read_patterns(secrets)
    edit_type = parsed_options.method.edit_type
    if edit_type.has_unknowns or edit_type.is_synthetic:  # These change the schema too.
        return hide(data, secrets, **options).data

    def hide_in_source(source: Source) -> Any:
        return run_release_on_source(source, patterns, parsed_options).published.data

    return cast("TableT", run_row_filter(data, parsed_options.columns_to_read, hide_in_source))
