"""Parquet sources, which are scanned and never loaded whole."""

import glob
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ppdm_duck.engine.steps import Step
from ppdm_duck.errors import DataError
from ppdm_duck.io import paths


@dataclass(frozen=True)
class ParquetFiles:
    """Files that are scanned when needed, as they may not fit in memory."""

    files: list[Path]
    versions: list[tuple[int, int]]  # each file's modification time and size

    @staticmethod
    def from_paths(files: list[Path]) -> ParquetFiles:
        """Record `files` with their current versions."""
        stats = [file.stat() for file in files]
        return ParquetFiles(files, [(stat.st_mtime_ns, stat.st_size) for stat in stats])

    def scan(self) -> pl.LazyFrame:
        """Return the files as a LazyFrame."""
        return pl.scan_parquet(self.files, glob=False, hive_partitioning=False)

    def build_step(self) -> Step:
        """Return a step that reads the files."""
        patterns = [glob.escape(str(file)) for file in self.files]
        return Step(
            "files",
            "from read_parquet($patterns, hive_partitioning = false)",
            {"patterns": patterns},
        )

    def has_duckdb_only_types(self) -> bool:
        """Return whether there is a UUID or interval column, which only DuckDB can convert."""
        from pyarrow.parquet import read_metadata

        schema = read_metadata(self.files[0]).schema
        types = {schema.column(index).logical_type.type for index in range(len(schema.names))}
        return bool(types & {"UUID", "INTERVAL"})

    def check_unchanged(self) -> None:
        """Raise `DataError` if a file has changed, so that no result mixes two versions."""
        with paths.translate_read_errors(self.files):
            if self != ParquetFiles.from_paths(self.files):
                raise DataError(
                    f"{self.files[0]} changed since it was first read. Run the job again."
                )
