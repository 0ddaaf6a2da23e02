"""The ledger, which records every published basket, and its file format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import polars as pl

from ppdm_duck.errors import LedgerError
from ppdm_duck.io.paths import PathLike, open_atomic_writer
from ppdm_duck.publishing.migration import migrate_version_1

FORMAT_VERSION = 2

_MAX_NAME_BYTES = 255
_HEADER_NAME = "ledger.json"
_HEADER_FIELD_TYPES = {"seed": str, "settings": dict, "bands": dict, "runs": list}
_TABLE_NAMES = ("baskets", "rows", "shared", "secrets")


@dataclass(frozen=True, repr=False, eq=False)
class Ledger:
    """The record of what earlier releases published. It names the secrets: keep it private.

    Get one from `Release.ledger` or `Ledger.load`, and pass it to `hide` as `previous`.

    Attributes:
        seed: The seed of every run, so that margins are drawn only once.
        settings: The options that determine the published rows, which later runs must repeat.
        bands: The range of typical lifts first found for each secret, by the secret's key.
        runs: A random id for each run so far.
        baskets: The `key` and `fingerprint` of each published basket, even if hiding emptied it.
        rows: The sanitized rows, with their original ids and grouping columns.
        shared: The same rows as they were published.
        secrets: The secrets of all runs.

    Example:
        >>> import ppdm_duck as ppdm
        >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
        >>> ledger = ppdm.hide(lines, [["skim milk", "cola"]], **columns, min_count=9).ledger
        >>> len(ledger.runs)
        1
    """

    # The field names are the keys and member names of the file format.
    seed: str
    settings: dict[str, Any]
    bands: dict[str, list[float]]
    runs: list[str]
    baskets: pl.DataFrame
    rows: pl.DataFrame
    shared: pl.DataFrame
    secrets: pl.DataFrame

    def __repr__(self) -> str:
        return f"<Ledger of {self.baskets.height:,} baskets: keep it private>"

    @staticmethod
    def load(path: PathLike) -> Ledger:
        """Read a ledger from a file, migrating it from an older format version.

        Args:
            path: The ledger's file.

        Returns:
            The `Ledger`.

        Raises:
            LedgerError: The file is missing, unreadable, damaged or of a newer version.

        Example:
            >>> from tempfile import TemporaryDirectory
            >>> import ppdm_duck as ppdm
            >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
            >>> ledger = ppdm.hide(lines, [["skim milk", "cola"]], **columns, min_count=9).ledger
            >>> with TemporaryDirectory() as directory:
            ...     ledger.save(f"{directory}/shop.ledger")
            ...     ppdm.Ledger.load(f"{directory}/shop.ledger").runs == ledger.runs
            True
        """
        with _open_archive(resolve_ledger_path(path)) as (archive, version, fields):
            fields |= {
                name: pl.read_parquet(archive.read(f"{name}.parquet")) for name in _TABLE_NAMES
            }
        return Ledger(**(migrate_version_1(fields) if version == 1 else fields))

    def save(self, path: PathLike) -> None:
        """Write the ledger atomically to a file that only its owner can read.

        Args:
            path: A new file, or one that contains an earlier state of this ledger.

        Raises:
            LedgerError: The file is in use, is damaged, or records a run that this ledger lacks.
            DataError: The file cannot be written.

        Example:
            >>> from tempfile import TemporaryDirectory
            >>> import ppdm_duck as ppdm
            >>> lines, columns = ppdm.demo_store(2000), {"basket": "order_id", "item": "sku"}
            >>> ledger = ppdm.hide(lines, [["skim milk", "cola"]], **columns, min_count=9).ledger
            >>> with TemporaryDirectory() as directory:
            ...     ledger.save(f"{directory}/shop.ledger")
        """
        with lock_ledger(path) as file:
            if file.exists():
                with _open_archive(file) as (_, _, header):
                    runs = header["runs"]
                if runs != self.runs[: len(runs)]:
                    raise LedgerError(
                        f"The ledger {file} records a release that this one does not follow from. "
                        "Do not share this one: hide again, with that file as the ledger."
                    )
            write_ledger(self, file)


def resolve_ledger_path(path: PathLike) -> Path:
    """Resolve symbolic links, so that all names of a ledger share one lock and one history."""
    return Path(path).expanduser().resolve()


@contextmanager
def lock_ledger(path: PathLike) -> Iterator[Path]:
    """Lock a ledger exclusively and yield its path. The OS unlocks it if the process is killed."""
    from filelock import FileLock, Timeout  # Imported late, for faster startup without a ledger.

    file = resolve_ledger_path(path)
    if not file.parent.is_dir():
        raise LedgerError(f"The directory of the ledger {file} does not exist. Create it first.")
    lock = FileLock(_get_lock_path(file), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise LedgerError(
            f"The ledger {file} is in use by another run. Try again when that has ended."
        ) from None
    except OSError as error:
        raise LedgerError(
            f"Cannot lock the ledger {file}: {error.strerror}. Make its directory writable."
        ) from None
    try:
        yield file
    finally:
        lock.release()


def _get_lock_path(file: Path) -> Path:
    name = os.fsencode(file.name)
    if len(name) + len(".lock") <= _MAX_NAME_BYTES:
        return file.with_name(f"{file.name}.lock")
    return file.with_name(f"{sha256(name).hexdigest()}.lock")


def write_ledger(ledger: Ledger, file: Path) -> None:
    """Replace `file` atomically. The caller must hold its lock."""
    header = {"version": FORMAT_VERSION} | {
        name: getattr(ledger, name) for name in _HEADER_FIELD_TYPES
    }
    with open_atomic_writer(file, is_private=True) as stream, ZipFile(stream, "w") as archive:
        archive.writestr(_HEADER_NAME, json.dumps(header, indent=2))
        for name in _TABLE_NAMES:
            with archive.open(f"{name}.parquet", "w", force_zip64=True) as member:
                getattr(ledger, name).write_parquet(member)


@contextmanager
def _open_archive(file: Path) -> Iterator[tuple[ZipFile, int, dict[str, Any]]]:
    """Yield the ZIP archive, its version and its header. Checksums detect damage on each read."""
    if not file.exists():
        raise LedgerError(f"There is no ledger at {file}. Check the path.")
    try:
        with ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER_NAME))
            if header["version"] not in (1, FORMAT_VERSION):
                raise LedgerError(
                    f"The ledger {file} has format version {header['version']!r}, and this "
                    f"ppdm-duck reads versions up to {FORMAT_VERSION}. Upgrade ppdm-duck."
                )
            fields = {
                name: field_type(header[name]) for name, field_type in _HEADER_FIELD_TYPES.items()
            }
            yield archive, header["version"], fields
    except OSError as error:
        raise LedgerError(
            f"Cannot read the ledger {file}: {error.strerror}. Check its path and its owner."
        ) from None
    except (
        BadZipFile,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
        pl.exceptions.PolarsError,
    ):
        raise LedgerError(
            f"{file} is damaged, or is not a ledger. Check the path, or restore the latest backup: "
            "a new ledger would publish a second version of old baskets."
        ) from None
