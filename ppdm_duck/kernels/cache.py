"""The disk cache of compiled kernels. An entry that is stale, damaged or missing is a miss.

Numba keys an entry on the function's own file, but kernels inline helpers and constants from other
files. It also trusts the files' contents, and updates its index before the code that it points to.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_CHECKSUM_BYTES = sha256().digest_size


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of one function, with `_EntryFiles` as its storage."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        stamp = repr((_hash_kernel_sources(), source_stamp, numba.__version__, np.__version__))
        self._cache_file = _EntryFiles(Path(self.cache_path), self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a kernel without importing Numba's compiler, which doubles a small job's time."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save a kernel, unless the disk is full or read-only."""
        with suppress(OSError):
            self._save_overload(signature, compiled)


class _EntryFiles:
    """One file for each signature and processor, which starts with a checksum.

    The checksum covers `stamp` and the contents, so it also rejects an interrupted or concurrent
    write.
    """

    def __init__(self, directory: Path, prefix: str, stamp: str) -> None:
        self._directory, self._prefix, self._stamp = directory, prefix, stamp.encode()

    def load(self, key: Any) -> Any:
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != self._compute_checksum(payload):
            return None
        saved_key, compiled = pickle.loads(payload)
        return compiled if saved_key == key else None

    def save(self, key: Any, compiled: Any) -> None:
        payload = dumps((key, compiled))
        self._get_path(key).write_bytes(self._compute_checksum(payload) + payload)

    def flush(self) -> None:
        for path in self._directory.glob(f"{self._prefix}.*.kernel"):
            path.unlink(missing_ok=True)

    def _get_path(self, key: Any) -> Path:
        signature, processor, _ = key
        name = sha256(f"{signature} {processor}".encode()).hexdigest()[:16]
        return self._directory / f"{self._prefix}.{name}.kernel"

    def _compute_checksum(self, payload: bytes) -> bytes:
        return sha256(self._stamp + payload).digest()


@cache
def _hash_kernel_sources() -> str:
    """Return a hash of every source file of this package, in a directory or a ZIP archive."""
    digest = sha256()
    for source in _list_sources(files(__package__)):
        digest.update(source.name.encode() + sha256(source.read_bytes()).digest())
    return digest.hexdigest()


def _list_sources(directory: Traversable) -> Iterator[Traversable]:
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            yield entry
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _list_sources(entry)
