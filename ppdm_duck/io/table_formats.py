"""Detection of Parquet files that are storage for a table, and not the table's current rows."""

import re
from collections.abc import Sequence
from pathlib import Path

from ppdm_duck.errors import DataError

_ICEBERG_METADATA = re.compile(r"(v\d+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")
_DUCKLAKE_FILE = re.compile(r"ducklake-[0-9a-f-]{36}(-delete)?\.parquet")


def check_standalone(files: Sequence[Path]) -> None:
    """Raise `DataError` if one of the Parquet `files` belongs to a table format or a Spark job."""
    resolved = [file.resolve() for file in files]
    for file in resolved:
        if _DUCKLAKE_FILE.fullmatch(file.name):
            raise _build_table_error(file.parent, "DuckLake")
    for directory in dict.fromkeys(parent for file in resolved for parent in file.parents):
        if table_format := _detect_table_format(directory):
            raise _build_table_error(directory, table_format)
        if directory.name == "_temporary":
            raise DataError(
                f"{directory} holds the uncommitted output of a Spark or Hadoop job that is "
                "running or failed, so rows may be missing or repeated. Let the job finish or run "
                "it again; if its output is complete, delete that directory."
            )


def _detect_table_format(directory: Path) -> str | None:
    if (directory / "_delta_log").is_dir():
        return "Delta Lake"
    if (directory / ".hoodie").is_dir():
        return "Hudi"
    metadata_files = (directory / "metadata").glob("*.metadata.json*")
    if any(_ICEBERG_METADATA.fullmatch(file.name) for file in metadata_files):
        return "Iceberg"
    return None


def _build_table_error(directory: Path, table_format: str) -> DataError:
    return DataError(
        f"{directory} is a table in the {table_format} format, whose Parquet files also hold "
        f"deleted and replaced rows. Load its current rows with a reader for {table_format}, then "
        "pass that frame or export it to a Parquet file outside the table's directory."
    )
