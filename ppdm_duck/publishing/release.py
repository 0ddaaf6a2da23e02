"""The `Release` that `hide` returns, and the function that creates it on any backend."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from ppdm_duck.auditing.audit import Audit
from ppdm_duck.backends.base import Backend
from ppdm_duck.backends.selection import get_backend
from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import BASKET, ensure_list
from ppdm_duck.io.paths import PathLike
from ppdm_duck.io.patterns import read_patterns
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.options import DUCKDB, POSTGRES, raise_option_errors
from ppdm_duck.publishing.incremental import build_first_ledger, run_incremental_release
from ppdm_duck.publishing.ledger import Ledger, lock_ledger, resolve_ledger_path, write_ledger
from ppdm_duck.publishing.ledger_settings import find_ledger_conflicts
from ppdm_duck.publishing.options import HideOptions, parse_hide_options
from ppdm_duck.publishing.runner import RunResult, run_release
from ppdm_duck.results import BaseRelease


@dataclass(frozen=True, repr=False)
class Release[TableT](BaseRelease[TableT, Audit[TableT]]):
    """The result of `hide`. Share `data` alone: the other attributes reveal the secrets.

    Attributes:
        data: The sanitized table, in the type of the original.
        audit: The verdict and the side effects.
        edits: The `basket`, `item` and `action` of each edit. After earlier releases, those of the
            new baskets.
        changed: Each `basket` that is released as it was first published, although the source now
            has other contents for it.
        lower_bound: The fewest itemsets that any solution must lose, if the method proves that.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> release = ppdm.hide(lines, [["skim milk", "green paper"]], **columns, min_count=40)
        >>> release.data.height == lines.height - release.edits.height
        True
    """

    edits: TableT
    changed: TableT
    lower_bound: int | None
    _build_ledger: Callable[[], Ledger]

    @cached_property
    def ledger(self) -> Ledger:
        """The `Ledger` of this release and all earlier ones. It is built on first access.

        Raises:
            OptionError: The backend or an option does not support repeated releases.
            LedgerError: The data has no basket ids.

        Example:
            >>> import ppdm_duck as ppdm
            >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
            >>> release = ppdm.hide(lines, [["skim milk", "green paper"]], **columns, min_count=40)
            >>> release.ledger.shared.equals(release.data)
            True
        """
        return self._build_ledger()


PreviousRelease = Release[Any] | Ledger | PathLike


def create_release(
    data: Any,
    secrets: Any,
    options: Mapping[str, Any],
    *,
    previous: PreviousRelease | None = None,
    ledger: PathLike | None = None,
    dry_run: bool = False,
    into: str | None = None,
) -> Release[Any]:
    """Run `hide` with the keyword `options`. Unless `dry_run`, save the file `ledger` too."""
    backend = get_backend(data)
    arguments = {"previous": previous, "ledger": ledger, "dry_run": dry_run or None, "into": into}
    conflicts = _find_storage_conflicts(backend.name, arguments)
    try:
        parsed_options = parse_hide_options(options, backend.name)
    except OptionError as error:
        raise_option_errors([str(error), *conflicts])
        raise
    if ledger is not None or previous is not None:
        conflicts += find_ledger_conflicts(parsed_options)
    raise_option_errors(conflicts)

    run_and_audit = partial(
        _run_and_audit, backend, data, read_patterns(secrets), parsed_options, into
    )
    if ledger is None:
        return run_and_audit(None if previous is None else _resolve_previous_ledger(previous))
    with (
        nullcontext(resolve_ledger_path(ledger)) if dry_run else lock_ledger(ledger) as ledger_path
    ):
        release = run_and_audit(Ledger.load(ledger_path) if ledger_path.exists() else None)
        new_ledger = release.ledger  # A dry run builds it too, to fail where a real run would.
        if not dry_run:
            write_ledger(new_ledger, ledger_path)
    return release


def _find_storage_conflicts(backend_name: str, arguments: Mapping[str, Any]) -> list[str]:
    """Return a message for each invalid use of `previous`, `ledger`, `dry_run` and `into`."""
    conflicts = []
    for name, value in arguments.items():
        supporting_backend = POSTGRES if name == "into" else DUCKDB
        if value is not None and backend_name != supporting_backend:
            conflicts.append(_describe_unsupported(name, backend_name, supporting_backend))
    if arguments["previous"] is not None and arguments["ledger"] is not None:
        conflicts.append("previous and ledger are mutually exclusive. Give one or the other.")
    if not isinstance(arguments["ledger"], str | os.PathLike | None):
        conflicts.append(
            f"ledger must be a file path; got a {type(arguments['ledger']).__name__}. Pass a "
            "Ledger or a Release as previous."
        )
    return conflicts


def _describe_unsupported(name: str, backend_name: str, supporting_backend: str) -> str:
    return f"{name} is not supported on {backend_name}, only on {supporting_backend}."


def _resolve_previous_ledger(previous: PreviousRelease) -> Ledger:
    if isinstance(previous, Release):
        return previous.ledger
    if isinstance(previous, Ledger):
        return previous
    if isinstance(previous, str | os.PathLike):
        return Ledger.load(previous)
    raise OptionError(
        f"previous is a {type(previous).__name__}. Give the Release that hide returned, its "
        "ledger, or the path of a saved ledger."
    )


def _run_and_audit(
    backend: Backend,
    data: Any,
    secrets: pl.DataFrame,
    options: HideOptions,
    into: str | None,
    ledger: Ledger | None,
) -> Release[Any]:
    """Hide `secrets`, continuing `ledger` if there is one, and attach a lazy audit."""
    missing = options.method_options.missing
    if ledger is None:
        result = run_release(backend, secrets, options, into)
        changed, new_ledger = result.published.edits.select(BASKET).clear(), None
    else:
        source = open_source(data, options.columns_to_read)
        result, changed, new_ledger = run_incremental_release(ledger, source, secrets, options)
        # The audit covers earlier secrets too, whose items the source may no longer contain.
        secrets, missing = result.secrets, "ignore"
    original, published = result.original, result.published
    audit: Audit[Any] = Audit(
        backend,
        original,
        published.table,
        secrets,
        replace(options.constraints, earlier_bands=result.typical_bands),
        options.grouping,
        missing,
        options.rewritten_columns,
    )
    retyped_columns = ensure_list(options.rewrites.resolve_columns(original.columns).pseudonymize)
    if options.method.edit_type.is_synthetic:
        retyped_columns = original.columns.basket_columns
    return Release(
        backend.convert_release(published.data, original, retyped_columns),
        audit,
        backend.convert_result(published.edits),
        backend.convert_result(changed),
        result.lower_bound,
        lambda: new_ledger or _build_ledger_on_demand(backend.name, result, options),
    )


def _build_ledger_on_demand(backend_name: str, result: RunResult, options: HideOptions) -> Ledger:
    """Build the ledger of a release that was made without one, if its options allow that."""
    conflicts = (
        [] if backend_name == DUCKDB else [_describe_unsupported("ledger", backend_name, DUCKDB)]
    )
    raise_option_errors([*conflicts, *find_ledger_conflicts(options)])
    return build_first_ledger(result, options)
