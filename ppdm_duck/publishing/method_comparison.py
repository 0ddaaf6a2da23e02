"""Running one job with several methods. Only metrics are returned, never a release."""

import sys
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any

import polars as pl

from ppdm_duck.errors import DataError, OptionError, PpdmError, SecretError
from ppdm_duck.formatting import Report, TextTable
from ppdm_duck.hiding.methods import METHODS
from ppdm_duck.options import reject_unknown_options
from ppdm_duck.publishing.options import HideOptions
from ppdm_duck.publishing.release import Release, create_release
from ppdm_duck.validation import check_choice

_SCHEMA = {
    "method": pl.String,
    "promise": pl.String,
    "failure": pl.Float64,
    "lost": pl.Int64,
    "ghosts": pl.Int64,
    "edits": pl.Int64,
    "weakness": pl.Float64,
    "seconds": pl.Float64,
    "lower_bound": pl.Int64,
    "error": pl.String,
}
# Synthetic baskets would rank above the best real ones, and the exact solver can take minutes.
_OPT_IN_METHODS = ("reconstruct", "exact")
_NUMBER_FORMATS = {"failure": ".0%", "weakness": ".0%", "seconds": ".2f"}


def compare_methods(
    data: Any, secrets: pl.DataFrame, methods: Sequence[str] | None, options: Mapping[str, Any]
) -> pl.DataFrame:
    """Return a row of metrics per method: those that hide by support first, by least damage."""
    if "method" in options:
        raise OptionError("compare tries several methods. Name them in methods.")
    reject_unknown_options(HideOptions, options)
    if methods is None:
        has_min_confidence = options.get("min_confidence") is not None
        default_methods = [name for name in METHODS if name not in _OPT_IN_METHODS]
        methods = [
            name
            for name in default_methods
            if has_min_confidence or METHODS[name].hidden_by == "support"
        ]
    if not methods:
        raise OptionError("methods is empty. Name some, or leave it out to try them all.")
    for name in methods:
        check_choice("method", name, METHODS)
    rows = [
        {
            "method": name,
            "promise": METHODS[name].hidden_by,
            **_measure_method(data, secrets, name, options),
        }
        for name in dict.fromkeys(methods)
    ]
    if len(rows) > 1 and all("option_error" in row for row in rows):
        raise rows[0]["option_error"]  # The options are invalid for every method.
    order = [pl.col("error").is_not_null(), pl.col("promise") != "support", "lost", "edits"]
    return pl.DataFrame(rows, _SCHEMA).sort(order, maintain_order=True)


def build_comparison_report(metrics: pl.DataFrame) -> Report:
    """Return a report of the successful methods' metrics and the other methods' errors."""
    successful = metrics.filter(pl.col("error").is_null())
    cells_by_header = {
        column.name.replace("_", " "): [_format_cell(column.name, value) for value in column]
        for column in successful
        if column.null_count() < successful.height
    }
    tables = (
        [
            TextTable(
                list(cells_by_header), list(map(list, zip(*cells_by_header.values(), strict=True)))
            )
        ]
        if cells_by_header
        else []
    )
    errors = metrics.drop_nulls("error").group_by("error", maintain_order=True).agg("method")
    reasons = (f"{', '.join(names)}: {error}" for error, names in errors.rows())
    headline = f"{successful.height} of {metrics.height} method(s) met the limits."
    return Report(None, headline, [*tables, *reasons])


def _format_cell(column: str, value: str | float | None) -> str:
    if isinstance(value, str | None):
        return value or ""
    return format(value, _NUMBER_FORMATS.get(column, ","))


def _measure_method(
    data: Any, secrets: pl.DataFrame, method: str, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the metrics of one method, or its `error`. Errors in the input are raised."""
    try:
        method_options = {**options, "method": method}
        seconds, release = _time_hiding(lambda: create_release(data, secrets, method_options))
        audit = release.audit
        return {
            "failure": audit.hiding_failure,
            "lost": audit.itemset_damage.lost_count,
            "ghosts": audit.itemset_damage.ghost_count,
            "edits": _count_rows(release.edits),
            "weakness": audit.weakness,
            "seconds": seconds,
            "lower_bound": release.lower_bound,
        }
    except PpdmError as error:
        # A method that hides by support accepts any valid secret, so this error is not its own.
        affects_all_methods = (
            isinstance(error, SecretError) and METHODS[method].hidden_by == "support"
        )
        if affects_all_methods or isinstance(error, DataError):
            raise
        return {"error": str(error)} | (
            {"option_error": error} if isinstance(error, OptionError) else {}
        )


def _time_hiding(hide: Callable[[], Release[Any]]) -> tuple[float, Release[Any]]:
    """Return the duration and result of `hide`, rerunning it if it imported or compiled code."""
    from numba.core.event import install_recorder

    module_count = len(sys.modules)
    with install_recorder("numba:compiler_lock") as compiler_events:
        start, release = perf_counter(), hide()
    if compiler_events.buffer or len(sys.modules) > module_count:
        start, release = perf_counter(), hide()
    return perf_counter() - start, release


def _count_rows(table: Any) -> int:
    return table.collect().height if isinstance(table, pl.LazyFrame) else len(table)
