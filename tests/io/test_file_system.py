"""Long file names, files left by killed writers, and directories that are not plain Parquet."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.io import paths

ROWS = pl.DataFrame({"basket": [1, 1, 2, 2, 3], "item": ["a", "b", "a", "b", "a"]})
HIDE_ARGUMENTS = ["hide", "source.parquet", "--secret", "a, b", "--min-count", 2, "--method", "swa"]
UUID = "0198c2a4-7b1e-4c3d-9f00-1a2b3c4d5e6f"
PAUSED_WRITER = """
import sys
from pathlib import Path
from ppdm_duck.io.paths import open_atomic_writer
with open_atomic_writer(Path(sys.argv[1])) as file:
    file.write(b"complete")
    print("writing", flush=True)
    sys.stdin.read()
"""


def start_paused_writer(path):
    """Start a process that keeps its partial file open until its standard input is closed."""
    command = [sys.executable, "-c", PAUSED_WRITER, path]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert writer.stdout.readline() == b"writing\n"
    return writer


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.mark.parametrize("stem", ["x" * 236, "é" * 121], ids=["244 bytes", "250 bytes"])
def test_outputs_with_long_names_are_written(run, stem):
    ROWS.write_parquet("source.parquet")
    suffixes = {"out": ".parquet", "ledger": "1.ledger", "edits": "1234.csv", "report": "123.json"}
    flags = [f"--{option}={stem}{suffix}" for option, suffix in suffixes.items()]
    status, _, error = run(*HIDE_ARGUMENTS, *flags)
    assert status == 0, error
    assert all(Path(stem + suffix).stat().st_size for suffix in suffixes.values())
    assert pl.read_parquet(f"{stem}.parquet").height < ROWS.height


def test_name_over_the_limit_is_rejected_before_the_ledger_is_written(run, tmp_path):
    ROWS.write_parquet("source.parquet")
    limit = os.pathconf(tmp_path, "PC_NAME_MAX")
    status, _, error = run(*HIDE_ARGUMENTS, "--ledger", "ledger", "--out", "x" * limit + ".csv")
    assert status == 2
    assert f"{limit + 4} bytes, and the file system allows {limit}" in error
    assert list_names(tmp_path) == ["source.parquet"]


@pytest.mark.parametrize("killed_name", ["store.ledger", "another-release.parquet"])
def test_next_run_removes_the_partial_file_of_a_killed_writer(tmp_path, killed_name):
    with start_paused_writer(tmp_path / killed_name) as writer:
        writer.send_signal(signal.SIGKILL)
    assert len(list(tmp_path.glob("*.partial"))) == 1
    ppdm.hide(ROWS, [["a", "b"]], min_count=2, method="swa", ledger=tmp_path / "store.ledger")
    assert not list(tmp_path.glob("*.partial"))


def test_cleanup_keeps_files_of_concurrent_writers_and_other_programs(tmp_path):
    path, unrelated_names = (
        tmp_path / "out.csv",
        [".other.0123abcd.partial", "out.csv.0123abcd.partial"],
    )
    with start_paused_writer(path) as writer:
        for name in [
            *unrelated_names,
            ".out.csv.0123abcd.partial",
        ]:  # The last is from version 0.2.0.
            (tmp_path / name).touch()
        with paths.open_atomic_writer(path) as file:
            file.write(b"earlier")
    assert writer.returncode == 0
    assert path.read_bytes() == b"complete"
    assert list_names(tmp_path) == sorted([*unrelated_names, "out.csv"])


@pytest.mark.parametrize(
    ("data_file", "marker", "cause"),
    [
        ("day=1/part-0.parquet", "_delta_log/00000000000000000000.json", "Delta Lake"),
        ("data/0.parquet", f"metadata/00001-{UUID}.metadata.json", "Iceberg"),
        ("data/0.parquet", "metadata/v2.gz.metadata.json", "Iceberg"),
        ("day=1/0.parquet", ".hoodie/hoodie.properties", "Hudi"),
        (f"main/ducklake-{UUID}.parquet", "catalog", "DuckLake"),
        ("_temporary/0/attempt_1/part-0.parquet", "log", "uncommitted output"),
    ],
)
def test_storage_of_a_table_format_is_rejected(run, tmp_path, data_file, marker, cause):
    table = tmp_path / "lake" / "orders"
    ROWS.write_parquet(table / data_file, mkdir=True)
    (table / marker).parent.mkdir(exist_ok=True)
    (table / marker).touch()
    (tmp_path / "link").symlink_to((table / data_file).parent)
    for path in (table, "lake", "lake/*/**/*.parquet", "link", [table / data_file]):
        with pytest.raises(ppdm.DataError, match=cause):
            ppdm.hide(path, [["a", "b"]], min_count=2)
    with pytest.raises(ppdm.DataError, match=cause):
        ppdm.support(ROWS, table)
    status, _, error = run("itemsets", table, "--min-count", 1)
    assert (status, cause in error) == (2, True)


def test_plain_parquet_beside_a_table_or_other_metadata_is_read(tmp_path):
    (tmp_path / "orders" / "_delta_log").mkdir(parents=True)
    ROWS.write_parquet(tmp_path / "export" / "part-0.parquet", mkdir=True)
    (tmp_path / "export" / "metadata").mkdir()
    for name in ("_SUCCESS", "metadata/orders.metadata.json"):
        (tmp_path / "export" / name).touch()
    assert ppdm.support(tmp_path / "export", [["a", "b"]])["count"].item() == 2
