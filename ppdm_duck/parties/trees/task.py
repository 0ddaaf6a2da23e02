"""The parameters and outputs that horizontal and vertical tree fitting have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from ppdm_duck.errors import OptionError
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.task import MIN_ROW_COUNT, Task
from ppdm_duck.trees.schema import Attribute
from ppdm_duck.trees.settings import Settings
from ppdm_duck.trees.tree import Tree

MAX_INFERRED_CUTS = 32


@dataclass(frozen=True, kw_only=True)
class TreeTask[SiteData](Task[SiteData, Tree]):
    """Fits an unpruned ID3 tree, with one branch per value and one for missing values."""

    target: str = ""
    min_node: int = MIN_ROW_COUNT
    max_depth: int = Settings.max_depth

    output_extensions: ClassVar[Mapping[str, tuple[str, ...]]] = {"tree": (".json",)}

    @property
    def settings(self) -> Settings:
        """The settings that would fit the same tree to the pooled rows."""
        return Settings.from_method("id3", min_node=self.min_node, max_depth=self.max_depth)

    def validate_terms(self, roster: Roster) -> None:
        if not (self.target and isinstance(self.target, str)):
            raise OptionError(f"target must name the column to predict; got {self.target!r}.")
        if self.settings.min_node < MIN_ROW_COUNT:
            raise OptionError(
                f"min_node must be at least {MIN_ROW_COUNT} rows; got {self.min_node}. Splitting "
                "a smaller node discloses individual rows."
            )

    def get_writers(self, result: Tree) -> dict[str, Callable[[Path], None]]:
        return {"tree": result.save}


def limit_inferred_cuts(attribute: Attribute) -> Attribute:
    """Subsample cuts that were inferred from the data, since each costs traffic at every node."""
    if attribute.is_public or len(attribute.cuts) <= MAX_INFERRED_CUTS:
        return attribute
    stride = -(-len(attribute.cuts) // MAX_INFERRED_CUTS)
    return replace(attribute, cuts=attribute.cuts[stride // 2 :: stride])
