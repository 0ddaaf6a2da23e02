"""Error handling for the command. An error must never exit with 1, which means a failed audit."""

import io
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TextIO

from ppdm_duck.errors import DataError, PpdmError

ERROR_STATUS = 2


class _StandardOutput(io.BufferedIOBase):
    """Unbuffered standard output that raises `DataError`.

    Typer and Rich would turn a `BrokenPipeError` into status 1, and a buffer would postpone the
    failure until the interpreter exits.
    """

    def __init__(self, original: TextIO | None) -> None:
        self._original = original

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._original is not None and self._original.isatty()

    def fileno(self) -> int:
        return super().fileno() if self._original is None else self._original.fileno()

    def write(self, data: Any) -> int:
        remaining = memoryview(data)
        if remaining and self._original is None:
            raise DataError("Cannot write to standard output: it is closed. Redirect it instead.")
        try:
            while remaining and self._original:  # With PYTHONUNBUFFERED a write may be partial.
                remaining = remaining[self._original.buffer.write(remaining) :]
                self._original.buffer.flush()
        except OSError as error:
            _discard_output(self.fileno())
            raise DataError(
                f"Cannot write to standard output: {error.strerror}. Check the disk or the program "
                "that it is redirected to."
            ) from None
        return len(data)


def guard_standard_output() -> None:
    """Make a failed write to standard output raise `DataError`, and replace unencodable text."""
    original = sys.__stdout__
    if sys.stdout is original:
        encoding = original.encoding if original else "utf-8"
        stream: Any = _StandardOutput(original)
        sys.stdout = io.TextIOWrapper(stream, encoding, write_through=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="replace"
        )  # The encoding may lack arrows or an item's letters.


def exit_with_error(error: BaseException) -> NoReturn:
    """Print the cause of `error` to standard error, if that is writable, and exit with status 2."""
    if sys.stderr is not None:
        try:
            print(f"Error: {_describe_error(error)}", file=sys.stderr, flush=True)
        except OSError:
            _discard_output(sys.stderr.fileno())
    sys.exit(ERROR_STATUS)


def _describe_error(error: BaseException) -> str:
    if isinstance(error, PpdmError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    location = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"Unexpected {type(error).__name__}{location}: {error}".removesuffix(": ")


def _discard_output(descriptor: int) -> None:
    """Redirect `descriptor` to the null device, or the flush at exit would fail with status 120."""
    with suppress(OSError), Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), descriptor)
