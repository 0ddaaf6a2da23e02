"""The input and output files of a release, validated up front and written in a safe order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ppdm_duck.auditing.audit import Audit
from ppdm_duck.errors import OptionError
from ppdm_duck.io import paths, text
from ppdm_duck.io.output import validate_output_paths, write_result
from ppdm_duck.publishing.release import Release


@dataclass(frozen=True)
class ReleaseFiles:
    """The paths that a release reads and writes. Only `output` is for the recipient."""

    sources: list[Path]
    output: Path | None
    ledger: Path | None
    edits: Path | None
    reports: list[Path]
    layout: str | None

    def validate_paths(self, other_inputs: Sequence[Path]) -> None:
        """Reject an output path that is not writable, or that names an input or another output."""
        inputs = [*self.sources, *other_inputs]
        if self.ledger is not None:
            paths.validate_output_path(self.ledger, inputs)
            inputs.append(self.ledger)
        if self.output is not None:
            validate_output_paths([self.output], inputs, is_lines=self._is_dat)
            inputs.append(self.output)
        if self.edits is not None:
            validate_output_paths([self.edits], inputs)
        validate_report_paths(self.reports, [*inputs, self.edits])

    def check_overwrite(self, remedy: str) -> None:
        """Reject overwriting a release that has no ledger, as when the ledger is lost or misnamed.

        `remedy` completes the message with the caller's way to overwrite it anyway.
        """
        if self.output and self.output.exists() and not (self.ledger and self.ledger.exists()):
            raise OptionError(
                f"{self.output} exists and has no ledger. Two different releases of the same "
                f"baskets show what was deleted, so use the ledger that made it, or {remedy} if "
                "it was never shared."
            )

    def write_release(self, release: Release[pl.DataFrame]) -> None:
        """Write `release`, after its ledger is saved. Reports come last: they contain its hash."""
        assert self.output is not None
        if self.edits is not None:
            write_result(release.edits, self.edits, is_private=True)
        write_result(release.data, self.output, is_lines=self._is_dat or self.layout == "lines")
        write_reports(release.audit, self.reports, self.sources, [self.output])

    @property
    def _is_dat(self) -> bool:
        return text.is_dat_file(self.sources[0])


def validate_report_paths(reports: Sequence[Path], other_paths: Sequence[Path | None]) -> None:
    """Reject a report path that is not writable, or that names another input or output."""
    from ppdm_duck.auditing.report import validate_report_path

    for index, path in enumerate(reports):
        validate_report_path(path, [*filter(None, other_paths), *reports[:index]])


def write_reports(
    audit: Audit[Any],
    reports: Sequence[Path],
    original_paths: list[Path],
    release_paths: list[Path],
) -> None:
    """Write `audit` to each path in `reports`, with the hashes of the audited files."""
    from ppdm_duck.auditing.report import write_report

    for path in reports:
        write_report(audit, path, original=original_paths, release=release_paths)
