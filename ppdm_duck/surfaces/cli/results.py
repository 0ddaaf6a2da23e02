"""Writing a command's results to a file or to the terminal."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.errors import OptionError

MAX_DISPLAYED_ROWS = 40


def validate_outputs(
    outputs: Iterable[Path | None], *inputs: str | Path | None, is_lines: bool = False
) -> None:
    """Reject `outputs` that are not writable or that are `inputs`, before any work is done."""
    from ppdm_duck.io import output, paths

    files = paths.find_files([path for path in inputs if path is not None])
    output.validate_output_paths(
        [path for path in outputs if path is not None], files, is_lines=is_lines
    )


def check_overwrite(output_path: Path | None, *, force: bool) -> None:
    """Reject overwriting a release that has no ledger, as it may have been shared."""
    if output_path is not None and output_path.exists() and not force:
        raise OptionError(
            f"{output_path} exists. Two different releases of the same data show more than either, "
            "so replace it with --force only if it was never shared."
        )


def output_table(
    rows: pl.DataFrame, output_path: Path | None, *, sort_by: str | None = None
) -> None:
    """Write `rows` to `output_path`, or else print the first ones, descending by `sort_by`."""
    from ppdm_duck.formatting import TextTable, build_rich_table
    from ppdm_duck.io import output

    if output_path is not None:
        output.write_result(rows, output_path)
        print_output(f"Wrote {rows.height:,} rows to {output_path}.")
        return
    if sort_by and sort_by not in rows.columns:  # A blocked release has interval columns instead.
        sort_by = rows.columns[-1]
    sorted_rows = (
        rows.lazy().sort(sort_by, descending=True, maintain_order=True) if sort_by else rows.lazy()
    )
    displayed_rows = sorted_rows.head(MAX_DISPLAYED_ROWS).collect()
    print_output(
        build_rich_table(
            TextTable(
                rows.columns,
                [[_format_cell(value) for value in row] for row in displayed_rows.rows()],
            )
        )
    )
    if rows.height > displayed_rows.height:
        print_output(f"{displayed_rows.height} of {rows.height:,} rows. Write them all with --out.")
    elif rows.is_empty():
        print_output("No rows.")


def print_output(content: object) -> None:
    """Print a string literally, or render a Rich object."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(content)


def _format_cell(value: Any) -> str:
    from ppdm_duck.formatting import format_itemset

    if isinstance(value, list):
        return format_itemset(value)
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
