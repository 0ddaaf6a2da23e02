"""Sets up parties on loopback. As a script, times one operation in ppdm-duck and in MPyC."""

import json
import socket
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

PARTY_NAMES = ("a", "b", "c")
THRESHOLD, ITEM_COUNT = 1500, 20


def find_free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in sockets]


def write_job(
    directory: Path, job_type: str, terms: str, sites: dict[str, Any], site_config: str = ""
) -> Path:
    """Write a loopback job file, its keys and each site's data, and return the file's path.

    `site_config` is extra TOML for each site, in which `{name}` is replaced by the site's name.
    """
    from ppdm_duck.parties.network.identity import create_identity

    names = [*sites, "dealer"] if len(sites) == 2 else list(sites)
    job_toml = f'version = 1\njob = "{job_type}"\n[terms]\n{terms}\n'
    for name, address in zip(names, find_free_addresses(len(names)), strict=True):
        if not (directory / f"{name}.key").exists():
            create_identity(name, directory)
        job_toml += f'[{"sites." * (name in sites)}{name}]\naddress = "{address}"\n'
        if name in sites:
            sites[name].write_parquet(directory / f"{name}.parquet")
            job_toml += f'data = "{name}.parquet"\n{site_config.replace("{name}", name)}\n'
    (directory / "job.toml").write_text(job_toml)
    return directory / "job.toml"


def generate_inputs(case_name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each party's input and the expected result."""
    rng = np.random.default_rng(0)
    if case_name == "thresholds":
        counts = rng.integers(0, 1000, (3, 50_000))
        return counts, counts.sum(axis=0) >= THRESHOLD
    bits = (rng.random((3, ITEM_COUNT, 88_000)) < 0.1).astype(np.int64)
    return bits, bits[0] @ bits[1].T


def time_ppdm_party(
    case_name: str, directory: Path, addresses: list[str], party_index: int
) -> float:
    from ppdm_duck.parties.mpc.circuits import is_at_least
    from ppdm_duck.parties.mpc.counting import count_supports
    from ppdm_duck.parties.mpc.party import Party
    from ppdm_duck.parties.mpc.roster import Roster
    from ppdm_duck.parties.mpc.secret_sharing import pack_bits, to_ring
    from ppdm_duck.parties.network.flight import Endpoint, open_channel

    endpoints = {
        name: Endpoint(address, address, (directory / f"{name}.crt").read_bytes())
        for name, address in zip(PARTY_NAMES, addresses, strict=True)
    }
    name, (inputs_by_party, expected) = PARTY_NAMES[party_index], generate_inputs(case_name)
    with open_channel(name, (directory / f"{name}.key").read_bytes(), endpoints, 60) as channel:
        party = Party(channel, Roster(PARTY_NAMES))
        party.open(party.share_sum(to_ring(0)), "that all are ready")
        start = perf_counter()
        if case_name == "thresholds":
            threshold = party.share_constant(to_ring(THRESHOLD))
            shares = is_at_least(
                party, party.share_sum(to_ring(inputs_by_party[party_index])), threshold, 32
            )
        else:
            local_input = pack_bits(inputs_by_party[party_index] > 0)
            columns = np.vstack(
                [
                    party.share_input(site, local_input, local_input.shape, np.uint8)
                    for site in PARTY_NAMES[:2]
                ]
            )
            pairs = np.argwhere(np.ones((ITEM_COUNT, ITEM_COUNT))) + np.array([0, ITEM_COUNT])
            shares = count_supports(party, columns, pairs)
        actual = party.open(shares, "the result")
        seconds = perf_counter() - start
    assert (actual == expected.ravel()).all()
    return seconds


def time_mpyc_party(
    case_name: str, directory: Path, addresses: list[str], party_index: int
) -> float:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("MPyC may run only in a network namespace that has only loopback.")
    sys.argv = ["mpyc", "--no-log", f"-I{party_index}", *(f"-P{address}" for address in addresses)]
    from mpyc.runtime import mpc

    inputs_by_party, expected = generate_inputs(case_name)
    mpc.run(mpc.start())
    start = perf_counter()
    local_input = mpc.SecInt(32).array(inputs_by_party[party_index])
    if case_name == "thresholds":
        a, b, c = mpc.input(local_input)
        shares = a + b + c >= THRESHOLD
    else:
        a, b = mpc.input(local_input, senders=[0, 1])
        shares = a @ b.T
    actual = mpc.run(mpc.output(shares))
    seconds = perf_counter() - start
    mpc.run(mpc.shutdown())
    assert (actual == expected).all()
    return seconds


def main(case_name: str, directory: Path) -> None:
    from ppdm_duck.parties.network.identity import create_identity

    for name in PARTY_NAMES:
        create_identity(name, directory)
    seconds = {}
    for label, time_party in (("ppdm", time_ppdm_party), ("MPyC", time_mpyc_party)):
        addresses = find_free_addresses(3)
        with ProcessPoolExecutor(3, get_context("spawn")) as pool:
            futures = [
                pool.submit(time_party, case_name, directory, addresses, party_index)
                for party_index in range(3)
            ]
            seconds[label] = max(future.result() for future in futures)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
