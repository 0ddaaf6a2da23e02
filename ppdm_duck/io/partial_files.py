"""Temporary files that are renamed once complete, and the removal of abandoned ones.

A writer holds a lock on its partial file until it has renamed or removed it. The system releases
the lock if the writer is killed, so an unlocked partial file is abandoned.
"""

import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl


@contextmanager
def open_partial_file(target: Path, mode: int) -> Iterator[tuple[IO[bytes], Path]]:
    """Yield a new file beside `target`, and its path. It is removed unless the caller renames it.

    The lock outlasts the file object, which Windows requires to be closed before a rename.
    """
    while True:
        # The name has a fixed length, as that of `target` may be as long as the system allows.
        path = target.with_name(f".ppdm-{secrets.token_hex(8)}.partial")
        with ExitStack() as cleanup:
            cleanup.callback(_remove_file, path)
            file = cleanup.enter_context(
                open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))
            )
            if sys.platform != "win32":
                cleanup.callback(os.close, descriptor := os.dup(file.fileno()))
                with suppress(OSError):  # Without locks, no other run can take it for abandoned.
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
            if path.exists():  # Another run may have removed it before it was locked.
                yield file, path
                return


def remove_abandoned_files(target: Path) -> None:
    """Remove the partial files that killed runs left in the directory of `target`."""
    # Up to version 0.2.0 a partial file was named after its target.
    pattern = rf"\.(ppdm-[0-9a-f]{{16}}|{re.escape(target.name)}\.[0-9a-f]{{8}})\.partial"
    with suppress(OSError), os.scandir(target.parent) as entries:
        for entry in entries:
            if re.fullmatch(pattern, entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError):
                    _remove_if_unlocked(Path(entry))


def _remove_if_unlocked(path: Path) -> None:
    if sys.platform == "win32":  # where an open file cannot be removed
        path.unlink()
    else:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()


def _remove_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
