"""Hashes that tie a report to the data that it describes."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import Sql, Step, create_frame_step, quote_identifier, sort_rows
from ppdm_duck.io import paths
from ppdm_duck.io.source import Source


def hash_files(files: Sequence[Path]) -> dict[str, Any]:
    """Return the SHA-256 of each file's bytes."""
    return {"files": [_hash_file(file) for file in files]}


def hash_rows(source: Source, names: Sequence[str]) -> dict[str, Any]:
    """Return a hash of the columns `names` that does not depend on row order.

    A row's digest is the SHA-256, in hex, of a JSON array of its values as text. The table's is
    the SHA-256 of the rows' digests, sorted and joined.
    """
    values = Sql(", ".join(f"{quote_identifier(name)}::varchar" for name in names))
    query = "select sha256(to_json([$values])::varchar) as digest from $table"
    digests = Step("digests", query, {"values": values, "table": _build_table_step(source)})
    table_hash, row_counts = hashlib.sha256(), []

    def hash_batch(batch: pl.DataFrame) -> None:
        table_hash.update(batch.to_series().str.join("").item().encode())
        row_counts.append(batch.height)

    with open_session("Hashing") as session:
        session.scan_batches(sort_rows(digests, by="digest"), hash_batch)
    source.check_unchanged()
    return {
        "content": {
            "columns": list(names),
            "rows": sum(row_counts),
            "sha256": table_hash.hexdigest(),
        }
    }


def _hash_file(file: Path) -> dict[str, Any]:
    with paths.translate_read_errors([file]), file.open("rb") as contents:
        digest = hashlib.file_digest(contents, "sha256").hexdigest()
        return {"path": str(file), "bytes": file.stat().st_size, "sha256": digest}


def _build_table_step(source: Source) -> Step:
    if source.columns.layout_type.has_flag_columns:  # Its step replaces the columns with lists.
        return create_frame_step(source.scan_rows().collect())
    return source.build_step()[0]
