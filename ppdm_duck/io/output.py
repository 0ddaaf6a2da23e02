"""The writer for results and releases. A path's extension selects the format."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ppdm_duck.io import paths, text
from ppdm_duck.io.compaction import CHUNK_ROWS, remove_unused_categories


def validate_output_paths(
    outputs: Sequence[Path], inputs: Sequence[Path], *, is_lines: bool = False
) -> None:
    """Raise `OptionError` if an output cannot be written, or is an input or another output."""
    extensions = [".csv", ".parquet", *[".dat"] * is_lines]
    for index, path in enumerate(outputs):
        paths.validate_output_path(path, [*inputs, *outputs[:index]], extensions)


def write_result(
    rows: pl.DataFrame, path: Path, *, is_lines: bool = False, is_private: bool = False
) -> None:
    """Write a file atomically. With `is_lines`, a text file gets one basket on each line."""
    with paths.open_atomic_writer(path, is_private=is_private) as file:
        if paths.is_parquet(path):
            # Parquet encodes values, not buffers, so only types and chunk lengths could leak.
            remove_unused_categories(rows).write_parquet(file, row_group_size=CHUNK_ROWS)
        elif is_lines:
            text.write_baskets(rows.to_series(), file, as_dat=text.is_dat_file(path))
        else:
            text.write_table(rows, file)
