"""The parties of a job and their roles."""

from dataclasses import dataclass

from ppdm_duck.errors import OptionError


@dataclass(frozen=True)
class Roster:
    """The parties of a job. The field names are part of the job digest: do not rename them.

    Attributes:
        sites: The parties that have data. The first two are the computing sites, which hold shares.
        outsider: The external dealer, which has no data. If None, the third site is the dealer.
    """

    sites: tuple[str, ...]
    outsider: str | None = None

    def __post_init__(self) -> None:
        if len(self.sites) < 2:
            raise OptionError(f"sites must list at least two sites; got {len(self.sites)}.")
        if len(self.party_names) < 3:
            raise OptionError(
                "Two sites require an external dealer, which receives no data. "
                "Add [dealer] to the job file."
            )
        if len(set(self.party_names)) < len(self.party_names):
            raise OptionError(f"Party names must be unique; got {list(self.party_names)}.")

    @property
    def party_names(self) -> tuple[str, ...]:
        """The sites, followed by the external dealer if there is one."""
        return self.sites if self.outsider is None else (*self.sites, self.outsider)

    @property
    def first_site(self) -> str:
        """The computing site whose shares include public constants."""
        return self.sites[0]

    @property
    def second_site(self) -> str:
        """The computing site that receives the shares that cannot be generated from a key."""
        return self.sites[1]

    @property
    def dealer(self) -> str:
        """The party that knows the masks, and so must never receive a masked value."""
        return self.outsider or self.sites[2]
