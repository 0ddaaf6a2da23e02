"""Runs all parties of a job in one process, with a thread per party and queues as the network."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from queue import Empty, Full, Queue
from typing import Any

from ppdm_duck import progress
from ppdm_duck.errors import OptionError
from ppdm_duck.parties.mpc.channel import MAX_UNREAD_MESSAGES, Channel, create_aborted_error
from ppdm_duck.parties.mpc.party import Opening, Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.task import ProgramOutput, Task, run_dealer, run_party

SiteTables = Sequence[Any] | Mapping[str, Any]

_POLL_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """The disclosure and the traffic of a job. Every multi-party result has these attributes.

    Attributes:
        learned: A description of what each party learned, by party name.
        opened: The log of all values that were reconstructed from shares.
        sent_bytes: The total traffic of all parties.
    """

    learned: dict[str, str]
    opened: tuple[Opening, ...] = field(repr=False)
    sent_bytes: int


def build_roster(sites: SiteTables) -> Roster:
    """Name the sites by their keys or positions, and add an external dealer if there are two."""
    if isinstance(sites, str) or not isinstance(sites, Sequence | Mapping):
        raise OptionError(
            "sites must be a list of tables, or a dict of tables by site name; "
            f"got {type(sites).__name__}."
        )
    default_names = (f"site {index + 1}" for index in range(len(sites)))
    site_names = tuple(sites if isinstance(sites, Mapping) else default_names)
    return Roster(site_names, "dealer" if len(site_names) == 2 else None)


def get_tables_by_site(sites: SiteTables) -> dict[str, Any]:
    """Return each site's table by site name."""
    site_names = build_roster(sites).sites
    tables = sites.values() if isinstance(sites, Mapping) else sites
    return dict(zip(site_names, tables, strict=True))


def run_task[SiteData, Result](
    task: Task[SiteData, Result],
    sites: SiteTables,
    options_by_site: Mapping[str, Mapping[str, Any]] | None = None,
    **read_options: Any,
) -> tuple[list[Result], dict[str, Any]]:
    """Run `task`, and return each site's result and the fields of a `RunReport`.

    `task.read_data` receives `read_options` and the site's entry in `options_by_site`.
    """
    roster = build_roster(sites)
    task.validate_terms(roster)
    data_by_site = {
        site: task.read_data(
            table, **read_options, **(options_by_site[site] if options_by_site else {})
        )
        for site, table in get_tables_by_site(sites).items()
    }
    output = run_program(roster, lambda party: task.run_protocol(party, data_by_site[party.name]))
    report = RunReport(
        learned=task.describe_disclosure(roster), opened=output.opened, sent_bytes=output.sent_bytes
    )
    return output.result, vars(report)


def run_program[Result](
    roster: Roster, program: Callable[[Party], Result]
) -> ProgramOutput[list[Result]]:
    """Run `program` at every site, and return all their results. One failure stops all parties."""
    queues: dict[tuple[str, ...], Queue[bytes]] = {
        pair: Queue(MAX_UNREAD_MESSAGES) for pair in permutations(roster.party_names, 2)
    }
    stop_event = threading.Event()
    channels = {name: QueueChannel(name, queues, stop_event) for name in roster.party_names}
    with progress.show_stage("Computing on shares"), ThreadPoolExecutor(len(channels)) as pool:
        try:
            run_site = partial(run_party, roster=roster, program=program)
            site_futures = [pool.submit(run_site, channels[site]) for site in roster.sites]
            dealer_futures = []
            if roster.outsider:
                dealer_futures.append(pool.submit(run_dealer, channels[roster.outsider], roster))
            progress.wait_for_futures([*site_futures, *dealer_futures])
        finally:
            stop_event.set()
    results = [future.result().result for future in site_futures]
    sent_bytes = sum(channel.sent_bytes for channel in channels.values())
    return ProgramOutput(results, site_futures[0].result().opened, sent_bytes)


class QueueChannel(Channel):
    """A channel between threads. `queues` has one queue for each (sender, receiver) pair."""

    def __init__(
        self, name: str, queues: Mapping[tuple[str, ...], Queue[bytes]], stop_event: threading.Event
    ) -> None:
        super().__init__(name)
        self._queues, self._stop_event = queues, stop_event

    def send_bytes(self, peer: str, message: bytes) -> None:
        while not self._stop_event.is_set():
            with suppress(Full):
                return self._queues[self.name, peer].put(message, timeout=_POLL_SECONDS)
        raise create_aborted_error(peer)

    def receive_bytes(self, peer: str, expected_size: int) -> bytes:
        while not self._stop_event.is_set():
            with suppress(Empty):
                return self._queues[peer, self.name].get(timeout=_POLL_SECONDS)
        raise create_aborted_error(peer)
