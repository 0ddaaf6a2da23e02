"""Path expansion, output path validation and atomic writes."""

import glob
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeGuard

import polars as pl
import pyarrow as pa

from ppdm_duck.errors import DataError, OptionError, SecretError
from ppdm_duck.io.partial_files import open_partial_file, remove_abandoned_files
from ppdm_duck.io.table_formats import check_standalone

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]

_DATABASE_URL = re.compile(r"postgres[\w+]*:/", re.IGNORECASE)  # a Path keeps one of the slashes


def is_paths(data: object) -> TypeGuard[Paths]:
    """Return whether `data` is a path or a non-empty list of paths."""
    members = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(member, str | os.PathLike) for member in members)


def is_parquet(path: Path) -> bool:
    """Return whether `path` has a Parquet extension."""
    return path.suffix.lower() in {".parquet", ".pq"}


def expand_paths(paths: Paths) -> list[Path]:
    """Return the files to read for `paths`, and reject those of a Delta Lake or similar table."""
    files = find_files(paths)
    check_standalone([file for file in files if is_parquet(file)])
    return files


def find_files(paths: Paths) -> list[Path]:
    """Return the files that paths, glob patterns and directories of Parquet files stand for."""
    if not isinstance(paths, str | os.PathLike):
        return [file for path in paths for file in find_files(path)]
    if _DATABASE_URL.match(str(paths)):  # A missing-file error would quote its password.
        raise OptionError(
            "A database's URL is not a table. Pass PostgresTable(url, name) or, on the command "
            "line, the table's name and --database."
        )
    path = Path(paths).expanduser()
    if path.is_file():
        return [path]
    pattern = f"{glob.escape(str(path))}/**/*.parquet" if path.is_dir() else str(path)
    if not (files := sorted(glob.glob(pattern, recursive=True))):  # noqa: PTH207
        raise DataError(f"There is no file at {pattern}. Check the path.")
    return list(map(Path, files))


def expand_secret_paths(paths: Paths, example: str) -> list[Path]:
    """Call `expand_paths`, but never quote `paths` in an error: it may be a mistyped secret."""
    try:
        files = find_files(paths)
    except DataError, OSError:
        raise SecretError(
            f"The secrets or patterns name no file. Check the path, or give a list: {example}."
        ) from None
    return expand_paths(files)


@contextmanager
def translate_read_errors(files: Sequence[Path]) -> Iterator[None]:
    """Convert a reader's exception to a `DataError` that names `files`."""
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowInvalid, pl.exceptions.PolarsError) as error:
        name = str(files[0]) if len(files) == 1 else f"{files[0]} and the other files"
        raise DataError(
            f"Cannot read {name}: {str(error).splitlines()[0]}. Check that it is complete, "
            "readable, UTF-8 if it is text, and in the format of its extension."
        ) from None


@contextmanager
def open_atomic_writer(path: Path, *, is_private: bool = False) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces `path` once it is complete and synced to disk."""
    remove_abandoned_files(path)
    try:
        with open_partial_file(path, 0o600 if is_private else 0o666) as (file, partial_path):
            if path.exists() and not is_private:
                partial_path.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            partial_path.replace(path)
        _sync_directory(path.parent)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"Cannot write {path}: {getattr(error, 'strerror', None) or error}. Nothing was "
            "changed. Check that its directory exists, is writable and has free space."
        ) from None


def validate_output_path(
    path: Path, other_paths: Sequence[Path], extensions: Sequence[str] = ()
) -> None:
    """Raise `OptionError` if `path` cannot be written or would overwrite one of `other_paths`."""
    if extensions and path.suffix.lower() not in extensions:
        raise OptionError(f"Cannot write {path}. End its name in one of: {', '.join(extensions)}.")
    if not path.parent.is_dir():
        raise OptionError(f"Cannot write {path}: its directory does not exist. Create it first.")
    if (size := len(os.fsencode(path.name))) > (limit := _get_name_limit(path.parent)):
        raise OptionError(
            f"Cannot write {path}: its name has {size} bytes, and the file system allows {limit}. "
            "Choose a shorter name."
        )
    for other_path in other_paths:
        both_exist = path.exists() and other_path.exists()
        if path.samefile(other_path) if both_exist else path.resolve() == other_path.resolve():
            raise OptionError(
                f"{path} is also an input or another output, and would be lost. Choose a new name."
            )


def _get_name_limit(directory: Path) -> float:
    """Return the maximum length in bytes of a file name in `directory`, or infinity if unknown."""
    if sys.platform == "linux":  # macOS and Windows count characters, not bytes.
        with suppress(OSError):
            if (limit := os.pathconf(directory, "PC_NAME_MAX")) > 0:
                return limit
    return math.inf


def _sync_directory(directory: Path) -> None:
    """Persist a rename, so that a ledger survives any power failure that its release survives."""
    with suppress(OSError):  # Not every system can sync a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
