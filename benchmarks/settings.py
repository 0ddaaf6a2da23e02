"""The parsed command-line options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    data_directory: Path
    scenario_file: Path
    spmf_jar: Path | None
    scratch_directory: Path
    row_counts: Sequence[int]
    surfaces: Sequence[str]
    jobs: Sequence[str]
