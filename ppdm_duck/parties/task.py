"""The interface of a multi-party task, and the functions that run one party's role in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from ppdm_duck.errors import OptionError
from ppdm_duck.parties.mpc.channel import Channel
from ppdm_duck.parties.mpc.dealer import Dealer
from ppdm_duck.parties.mpc.party import Opening, Party
from ppdm_duck.parties.mpc.roster import Roster

MIN_ROW_COUNT = 5  # in a frequent pattern, a node that is split, or a cluster
TABLE_EXTENSIONS = (".csv", ".parquet")


class Task[SiteData, Result](ABC):
    """The public parameters and the protocol of one type of job.

    A subclass is a frozen dataclass, registered in `network.job.TASK_TYPES`. Its fields are the
    keys of `[terms]` in a job file, and values are validated against their type hints. The names,
    order and values of the fields are part of the job digest, which parties compare.
    """

    # The keys of `[sites.NAME]` that are passed to `read_data`, with their types.
    read_option_types: ClassVar[Mapping[str, Any]] = {}
    # The keys that name input files other than the data, with their default extensions.
    input_extensions: ClassVar[Mapping[str, str]] = {}
    # The keys that name output files, with their allowed extensions. The first is the default.
    output_extensions: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @classmethod
    def from_terms(cls, terms: dict[str, Any], base_directory: Path) -> Self:
        """Create the task from `[terms]`, whose paths are relative to `base_directory`."""
        return cls(**terms)

    @abstractmethod
    def validate_terms(self, roster: Roster) -> None:
        """Raise `OptionError` if the fields are invalid, or unsafe for these parties."""

    @abstractmethod
    def read_data(self, data: Any, **read_options: Any) -> SiteData:
        """Read, validate and encode a site's table or file, before any message is sent."""

    @abstractmethod
    def describe_traffic(self, roster: Roster, site_data: SiteData) -> str:
        """Return a sentence that estimates the network traffic."""

    @abstractmethod
    def run_protocol(self, party: Party, site_data: SiteData) -> Result:
        """Run the protocol as one site. The sequence of calls on `party` must be public."""

    @abstractmethod
    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        """Describe what each party learns, by party name."""

    @abstractmethod
    def get_writers(self, result: Result) -> dict[str, Callable[[Path], None]]:
        """Return a function that writes each output of `result`, by output name."""

    def get_output_names(self) -> list[str]:
        """Return the keys of `output_extensions` that this task produces."""
        return list(self.output_extensions)

    def get_status_messages(self, result: Result) -> list[str]:
        """Return messages about `result` that its output files do not contain."""
        return []


@dataclass(frozen=True)
class ProgramOutput[Result]:
    """A program's return value, its log of opened values, and the number of bytes sent."""

    result: Result
    opened: tuple[Opening, ...]
    sent_bytes: int


def run_party[Result](
    channel: Channel, roster: Roster, program: Callable[[Party], Result]
) -> ProgramOutput[Result]:
    """Run `program` as the site `channel.name`."""
    party = Party(channel, roster)
    result = program(party)
    party.stop_dealer()
    return ProgramOutput(result, tuple(party.opened), channel.sent_bytes)


def run_dealer(channel: Channel, roster: Roster) -> None:
    """Run as the external dealer, for any program."""
    Dealer(channel, roster).serve_requests()


def reject_two_sites(roster: Roster, feature: str, advice: str) -> None:
    """Reject `feature`, which opens sums over the sites' rows, if there are only two sites."""
    if len(roster.sites) == 2:
        raise OptionError(
            f"{feature} requires at least 3 sites; got 2. Each site could subtract its own part "
            f"of an opened sum to obtain the other's. {advice}"
        )


def build_disclosure(roster: Roster, to_sites: str, to_dealer: str) -> dict[str, str]:
    """Map each site to the text `to_sites`, and an external dealer to the sizes `to_dealer`."""
    disclosure = dict.fromkeys(roster.sites, to_sites)
    if roster.outsider is not None:
        disclosure[roster.outsider] = (
            f"No data and no result. From the size of each step: {to_dealer}"
        )
    return disclosure


def format_bytes(byte_count: float) -> str:
    """Format a size in bytes or megabytes."""
    return f"{byte_count / 1e6:,.1f} MB" if byte_count >= 1e5 else f"{byte_count:,.0f} bytes"
