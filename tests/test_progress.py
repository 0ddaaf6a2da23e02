"""The progress display, which appears only on a terminal or in a notebook."""

import io
import sys
import time

import pytest

from ppdm_duck import progress


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def disable_progress_delay(monkeypatch):
    monkeypatch.setattr(progress, "DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_progress_shows_innermost_stage_on_a_tty(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal())
    with progress.show_stage("Hiding"), progress.show_stage("Mining", 3):
        for _ in range(600):
            if "Mining" not in terminal.getvalue():
                time.sleep(0.05)
    assert "Mining" in terminal.getvalue()


def test_progress_is_silent_when_stderr_is_not_a_tty(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)  # as when a library imports it
    with progress.show_stage("Mining"):
        time.sleep(0.3)
    assert capsys.readouterr().err == ""
