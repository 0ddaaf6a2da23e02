"""Parties over TLS on loopback, and the error for each kind of failure."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ppdm_duck as ppdm
from benchmarks.sites import find_free_addresses
from ppdm_duck.parties.network.flight import Endpoint, FlightChannel
from ppdm_duck.parties.network.identity import create_identity
from ppdm_duck.parties.network.job import read_job
from ppdm_duck.parties.network.runner import run_job
from tests.helpers import naive


@pytest.fixture
def start_channel(tmp_path):
    """Return a function that opens the channel of a, b or c. An impostor has an unpinned key."""
    keys, endpoints, channels = {}, {}, []
    for name, address in zip("abc", find_free_addresses(3), strict=True):
        keys[name], certificate = (path.read_bytes() for path in create_identity(name, tmp_path))
        endpoints[name] = Endpoint(address, address, certificate)

    def create_channel(name, *, is_impostor=False, timeout=20):
        key, pinned_endpoints = keys[name], dict(endpoints)
        if is_impostor:
            (directory := tmp_path / "other").mkdir()
            key, certificate = (path.read_bytes() for path in create_identity(name, directory))
            pinned_endpoints[name] = endpoints[name]._replace(certificate=certificate)
        channels.append(FlightChannel(name, key, pinned_endpoints, timeout))
        return channels[-1]

    yield create_channel
    for channel in channels:
        channel.close(has_failed=False)


def test_message_reaches_only_its_recipient(start_channel):
    a, b, c = start_channel("a"), start_channel("b"), start_channel("c", timeout=1)
    a.send_array("b", np.arange(600_000))
    with pytest.raises(ppdm.PartyError, match=r"made no progress|did not answer"):
        c.receive_array("a", (600_000,), np.int64)
    assert (b.receive_array("a", (600_000,), np.int64) == np.arange(600_000)).all()


def test_unknown_certificate_can_neither_send_nor_receive(start_channel):
    a, impostor = start_channel("a"), start_channel("b", is_impostor=True, timeout=1)
    a.send_bytes("b", b"12")
    impostor.send_bytes("a", b"12")
    with pytest.raises(ppdm.PartyError, match=r"certificate at .* is unknown"):
        a.receive_bytes("b", 2)
    with pytest.raises(ppdm.PartyError, match="certificate"):
        impostor.receive_bytes("a", 2)


@pytest.mark.parametrize(("size", "message"), [(7, "malformed"), (5_000_000, "oversized")])
def test_message_of_unexpected_size_is_rejected(start_channel, size, message):
    start_channel("a").send_bytes("b", bytes(size))
    with pytest.raises(ppdm.PartyError, match=message):
        start_channel("b").receive_array("a", (1,), np.int64)


def test_closed_peer_raises_connection_error(start_channel):
    a, b = start_channel("a"), start_channel("b")
    a.send_bytes("b", b"1")
    b.receive_bytes("a", 1)
    a.close(has_failed=False)
    with pytest.raises(ppdm.PartyError, match="connection to a was lost"):
        b.receive_bytes("a", 1)


def test_mismatched_jobs_abort_without_output(tmp_path):
    naive.create_rows("ab*9").write_parquet(tmp_path / "data.parquet")
    sites = "".join(
        f'[sites.{name}]\naddress = "{address}"\ndata = "data.parquet"\n'
        for name, address in zip("abc", find_free_addresses(3), strict=True)
    )
    for name, min_count in zip("abc", (5, 5, 6), strict=True):
        create_identity(name, tmp_path)
        terms = f'[terms]\nitems = ["a"]\nmin_count = {min_count}\n'
        (tmp_path / f"{name}.toml").write_text(f'version = 1\njob = "horizontal"\n{terms}{sites}')
    with ThreadPoolExecutor(3) as pool:
        futures = [
            pool.submit(run_job, read_job(tmp_path / f"{name}.toml"), name, print) for name in "abc"
        ]
    assert all("has a different job" in str(future.exception()) for future in futures)
    assert not list(tmp_path.glob("*.csv"))


def test_example_script_finds_pooled_rules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "parties.py"))
    assert capsys.readouterr().out.count("rules of the pooled data") == 2
