"""Validation of a report's path, and writing the report as HTML or JSON."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ppdm_duck.auditing.audit import Audit
from ppdm_duck.auditing.report.content import build_content
from ppdm_duck.errors import OptionError
from ppdm_duck.io.parquet import ParquetFiles
from ppdm_duck.io.paths import (
    PathLike,
    Paths,
    expand_paths,
    open_atomic_writer,
    validate_output_path,
)
from ppdm_duck.io.source import Source

_HTML_PACKAGES = ("jinja2", "matplotlib")


def write_report(
    audit: Audit[Any],
    path: PathLike,
    *,
    original: Paths | None = None,
    release: Paths | None = None,
) -> None:
    """Write `audit` to one HTML or JSON file, atomically and readable only by its owner.

    The report names the secrets, so never send it with the release.

    Args:
        audit: The result of `ppdm.audit`, or `Release.audit`.
        path: The output file, ending in `.html` or `.json`. HTML requires the `report` extra.
        original: The original's file or files to hash. By default, the audited rows are hashed.
        release: The release's file or files to hash. By default, the audited rows are hashed.

    Returns:
        None.

    Raises:
        OptionError: `audit` is not an audit of local tables, `path` is invalid or is an input
            file, or the `report` extra is required and not installed.

    Example:
        >>> import json, pathlib, tempfile
        >>> import ppdm_duck as ppdm, polars as pl
        >>> lines = pl.DataFrame({"basket": [1, 1, 2, 2], "item": ["a", "b", "a", "b"]})
        >>> audit = ppdm.audit(lines, lines.head(3), [["a", "b"]], min_count=2)
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "report.json")
        ...     ppdm.write_report(audit, path)
        ...     json.loads(path.read_bytes())["passed"]
        True
    """
    if not isinstance(audit, Audit):
        raise OptionError(
            "audit must be the result of ppdm.audit or a release's .audit; "
            f"got {type(audit).__name__}."
        )
    if not all(isinstance(source, Source) for source in audit._sources):
        raise OptionError(
            "audit refers to a warehouse's tables, whose rows a report cannot hash. "
            "Audit local copies of them."
        )
    path = Path(path).expanduser()
    original_files, release_files = expand_paths(original or []), expand_paths(release or [])
    parquet_sources = [
        source.rows for source in audit._sources if isinstance(source.rows, ParquetFiles)
    ]
    validate_report_path(
        path,
        [
            *original_files,
            *release_files,
            *(file for rows in parquet_sources for file in rows.files),
        ],
    )
    content = build_content(audit, original_files, release_files)
    if _is_html(path):
        from ppdm_duck.auditing.report.page import render_page  # Requires the `report` extra.

        text = render_page(content)
    else:
        text = json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n"
    with open_atomic_writer(path, is_private=True) as file:
        file.write(text.encode(errors="backslashreplace"))  # A file's name may not be Unicode.


def validate_report_path(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Raise `OptionError` if `path` cannot be written or would overwrite one of `inputs`."""
    validate_output_path(path, inputs, [".html", ".json"])
    if _is_html(path) and (missing := [name for name in _HTML_PACKAGES if not find_spec(name)]):
        raise OptionError(
            f"The HTML report {path} needs {' and '.join(missing)}. Run "
            "pip install '.[report]', or write the report as .json."
        )


def _is_html(path: Path) -> bool:
    return path.suffix.lower() == ".html"
