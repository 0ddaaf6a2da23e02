"""Saving, loading and locking the ledger file."""

import errno
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from zipfile import ZipFile

import pytest

import ppdm_duck as ppdm
from ppdm_duck.publishing import release as release_module
from ppdm_duck.publishing.ledger import Ledger
from tests.publishing.helpers import (
    create_orders,
    find_differing_items,
    get_items_by_basket,
    hide_with_defaults,
)


@pytest.fixture(scope="module")
def first_release():
    return hide_with_defaults(create_orders(1))


@pytest.fixture
def ledger_path(first_release, tmp_path):
    first_release.ledger.save(tmp_path / "shop.ledger")
    return tmp_path / "shop.ledger"


def test_ledger_is_created_continued_and_kept_private(tmp_path):
    ledger_path = tmp_path / "shop.ledger"
    first_release = hide_with_defaults(create_orders(1), ledger=ledger_path)
    ledger_path.chmod(0o644)
    assert (
        find_differing_items(
            first_release.data, hide_with_defaults(create_orders(1, 2), ledger=ledger_path).data
        )
        == set()
    )
    assert (Ledger.load(ledger_path).baskets.height, stat.S_IMODE(ledger_path.stat().st_mode)) == (
        120,
        0o600,
    )


def test_dry_run_and_previous_write_no_file(ledger_path, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    hide_with_defaults(create_orders(1), ledger=tmp_path / "new.ledger", dry_run=True)
    hide_with_defaults(create_orders(1, 2), previous=ledger_path)
    dry_run_release = hide_with_defaults(create_orders(1, 2), ledger=ledger_path, dry_run=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert dry_run_release.data.equals(
        hide_with_defaults(create_orders(1, 2), ledger=ledger_path).data
    )


@pytest.mark.parametrize(
    "corrupt",
    [lambda old: old[:-40], lambda old: b"", lambda old: old[:900] + b"????" + old[904:]],
)
def test_damaged_ledger_is_rejected_and_not_modified(ledger_path, corrupt):
    ledger_path.write_bytes(damaged := corrupt(ledger_path.read_bytes()))
    with pytest.raises(ppdm.LedgerError, match="damaged"):
        hide_with_defaults(create_orders(1), ledger=ledger_path)
    assert ledger_path.read_bytes() == damaged


def test_newer_or_missing_ledger_is_rejected(tmp_path):
    with pytest.raises(ppdm.LedgerError, match="no ledger"):
        hide_with_defaults(create_orders(1), previous=tmp_path / "newer")
    with ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("ledger.json", json.dumps({"version": 3}))
    with pytest.raises(ppdm.LedgerError, match=r"version 3.*Upgrade"):
        hide_with_defaults(create_orders(1), ledger=tmp_path / "newer")


def test_failed_write_raises_and_preserves_ledger(ledger_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = ledger_path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(ppdm.DataError, match="No space"):
            hide_with_defaults(create_orders(1, 2), ledger=ledger_path)
    assert (ledger_path.read_bytes(), list(ledger_path.parent.glob("*.partial"))) == (before, [])
    assert (
        len(get_items_by_basket(hide_with_defaults(create_orders(1, 2), ledger=ledger_path).data))
        == 120
    )


def test_concurrent_run_is_rejected_while_ledger_is_locked(ledger_path, monkeypatch):
    is_hiding, may_continue, run_incremental_release = (
        Event(),
        Event(),
        release_module.run_incremental_release,
    )

    def run_after_signal(*arguments):
        is_hiding.set()
        assert may_continue.wait(60)
        return run_incremental_release(*arguments)

    monkeypatch.setattr(release_module, "run_incremental_release", run_after_signal)
    (link := ledger_path.with_name("link")).symlink_to(ledger_path)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(hide_with_defaults, create_orders(1, 2), ledger=ledger_path)
        try:
            assert is_hiding.wait(60)
            with pytest.raises(ppdm.LedgerError, match="in use"):
                hide_with_defaults(create_orders(2, 3), ledger=link)
        finally:
            may_continue.set()
    assert (
        find_differing_items(
            future.result().data, hide_with_defaults(create_orders(2, 3), ledger=link).data
        )
        == set()
    )


def test_save_rejects_diverged_ledger(ledger_path):
    saved_release, diverged_release = (
        hide_with_defaults(create_orders(2), previous=ledger_path),
        hide_with_defaults(create_orders(2, 3), previous=ledger_path),
    )
    saved_release.ledger.save(ledger_path)
    with pytest.raises(ppdm.LedgerError, match="does not follow"):
        diverged_release.ledger.save(ledger_path)
    assert Ledger.load(ledger_path).runs == saved_release.ledger.runs


def test_ledger_name_may_have_maximum_length(tmp_path):
    first_release = hide_with_defaults(create_orders(1), ledger=tmp_path / ("x" * 255))
    assert (
        find_differing_items(
            first_release.data,
            hide_with_defaults(create_orders(1, 2), ledger=tmp_path / ("x" * 255)).data,
        )
        == set()
    )
