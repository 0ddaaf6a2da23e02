"""The kernel cache, on a copy of the package with one small kernel added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ppdm_duck

HELPER = """
from ppdm_duck.kernels.compiler import subroutine
STEP = {step}
@subroutine
def scale(value):
    return value * {factor}
"""
KERNEL = """
from ppdm_duck.kernels.compiler import kernel
from ppdm_duck.kernels.local_search.example_helper import STEP, scale
@kernel
def compute(value):
    return scale(value) + STEP
"""
PROGRAM = """
import resource, sys
from ppdm_duck.kernels.example import compute
if len(sys.argv) > 1:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
print(compute(10), len(compute.stats.cache_hits))
"""


def write_helper(root, *, factor, step):
    path = root / "ppdm_duck/kernels/local_search/example_helper.py"
    path.write_text(HELPER.format(factor=factor, step=step))


def run_kernel(root, *file_size_limit):
    """Return the kernel's result for 10 in a new process, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(root / "cache")}
    command = [sys.executable, "-B", "-c", PROGRAM, *map(str, file_size_limit)]
    process = subprocess.run(command, cwd=root, env=environment, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr.decode()
    result, hit_count = map(int, process.stdout.split())
    return result, bool(hit_count)


@pytest.fixture
def root(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(ppdm_duck.__file__).parent, tmp_path / "ppdm_duck", ignore=ignored)
    (tmp_path / "ppdm_duck/kernels/example.py").write_text(KERNEL)
    write_helper(tmp_path, factor=2, step=1)
    assert run_kernel(tmp_path) == (21, False)
    return tmp_path


@pytest.mark.parametrize(("factor", "step", "expected"), [(3, 1, 31), (2, 5, 25)])
def test_change_in_another_kernel_file_recompiles(root, factor, step, expected):
    write_helper(root, factor=factor, step=step)
    assert run_kernel(root) == (expected, False)
    assert run_kernel(root) == (expected, True)


@pytest.mark.parametrize("corruption", ["emptied", "zeroed block"])
def test_corrupt_cache_file_is_replaced(root, corruption):
    for path in (root / "cache").glob("*/*"):
        content = bytearray(path.read_bytes())
        content[200:264] = bytes(64)
        path.write_bytes(b"" if corruption == "emptied" else content)
    assert run_kernel(root) == (21, False)
    assert run_kernel(root) == (21, True)


def test_failed_save_neither_aborts_the_run_nor_loads_stale_code(root):
    with (root / "ppdm_duck/kernels/example.py").open("a") as file:
        file.write("STEP = 7\n")
    assert run_kernel(root, 2_000) == (27, False)  # enough for an index, but not for machine code
    assert run_kernel(root) == (27, False)
