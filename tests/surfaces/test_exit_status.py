"""Status 1 means a failed audit, so every other failure of the command exits with 2."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from ppdm_duck.surfaces.cli import results

COMMAND = [sys.executable, "-c", "from ppdm_duck.surfaces.cli import main; main()"]
# These print through Rich and through Typer.
ARGUMENTS = [["sql", "select 1"], ["--help"]]


def run_process(arguments, **options):
    options = {"stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *arguments], text=True, check=False, **options)


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_full_standard_output_exits_with_2(arguments):
    with Path("/dev/full").open("w") as full_device:
        process = run_process(arguments, stdout=full_device)
    assert process.returncode == 2
    assert process.stderr.startswith("Error: Cannot write to standard output: No space left")
    assert len(process.stderr.splitlines()) == 1


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_broken_pipe_exits_with_2(arguments):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as pipe:
        process = run_process(arguments, stdout=pipe)
    assert process.returncode == 2
    assert "standard output: Broken pipe" in process.stderr


def test_closed_standard_output_exits_with_2():
    command = ["sh", "-c", '"$@" >&-', "sh", *COMMAND, *ARGUMENTS[0]]
    process = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    assert process.returncode == 2
    assert "standard output: it is closed" in process.stderr


@pytest.mark.parametrize("arguments", [["sql", "select no_such_column"], ["--no-such-option"]])
def test_error_exits_with_2_if_standard_error_is_full(arguments):
    with Path("/dev/full").open("w") as full_device:
        assert run_process(arguments, stderr=full_device).returncode == 2


@pytest.mark.parametrize(
    "error_type", [KeyError, MemoryError, EOFError, BrokenPipeError, pl.exceptions.PanicException]
)
def test_unexpected_exception_exits_with_2_and_names_the_cause(run, monkeypatch, error_type):
    def raise_error(content):
        raise error_type(32, "the cause")

    monkeypatch.setattr(results, "print_output", raise_error)
    status, _, error = run("methods")
    assert status == 2
    assert error_type.__name__ in error
    assert "the cause" in error
