"""The parameters and outputs that horizontal and vertical mining have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, get_args

import polars as pl

from ppdm_duck.errors import OptionError
from ppdm_duck.io import output
from ppdm_duck.io.columns import Layout, Names
from ppdm_duck.mining.frequent_itemsets import check_answerable
from ppdm_duck.mining.queries import ItemsetKind, ItemsetQuery, RuleQuery
from ppdm_duck.parties.mining.baskets import SiteBaskets
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.task import MIN_ROW_COUNT, TABLE_EXTENSIONS, Task, build_disclosure
from ppdm_duck.validation import Proportion, check_choice

Reveal = Literal["patterns", "supports"]


class PatternTables(NamedTuple):
    """The frequent itemsets, and the rules if `min_confidence` was given."""

    itemsets: pl.DataFrame
    rules: pl.DataFrame | None


@dataclass(frozen=True, kw_only=True)
class MiningTask(Task[SiteBaskets, PatternTables]):
    """The base of mining tasks. `ppdm.parties.horizontal` documents the fields."""

    min_support: Proportion | None = None
    min_count: int | None = None
    min_confidence: Proportion | None = None
    min_len: int = 1
    max_len: int | None = None
    max_consequent_len: int | None = None
    kind: ItemsetKind = "all"
    reveal: Reveal = "patterns"

    read_option_types: ClassVar[Mapping[str, Any]] = {
        "basket": Names,
        "item": Names,
        "layout": Layout,
    }
    output_extensions: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "itemsets": TABLE_EXTENSIONS,
        "rules": TABLE_EXTENSIONS,
    }

    @property
    def itemset_query(self) -> ItemsetQuery:
        """The query for the requested itemsets."""
        return ItemsetQuery(
            self.min_support, self.min_count, self.min_len, self.max_len, kind=self.kind
        )

    @property
    def rule_query(self) -> RuleQuery | None:
        """The query for the requested rules, or None without `min_confidence`."""
        if self.min_confidence is None:
            return None
        return RuleQuery(
            self.min_support,
            self.min_count,
            self.min_len,
            self.max_len,
            kind=self.kind,
            min_confidence=self.min_confidence,
            max_consequent_len=self.max_consequent_len,
        )

    @property
    def reveals_supports(self) -> bool:
        """Whether the counts of frequent itemsets are opened."""
        return self.reveal == "supports"

    def validate_terms(self, roster: Roster) -> None:
        check_choice("reveal", self.reveal, get_args(Reveal))
        check_answerable(self.itemset_query)
        if (self.itemset_query.min_count or MIN_ROW_COUNT) < MIN_ROW_COUNT:
            raise create_low_threshold_error("min_count", self.min_count)
        if self.rule_query is None and self.max_consequent_len is not None:
            raise OptionError(
                f"max_consequent_len={self.max_consequent_len!r} requires min_confidence; got None."
            )
        if self.kind != "all" and not self.reveals_supports:
            raise OptionError(
                f"kind={self.kind!r} requires reveal='supports'; got reveal={self.reveal!r}."
            )

    def get_output_names(self) -> list[str]:
        return ["itemsets"] if self.min_confidence is None else ["itemsets", "rules"]

    def get_writers(self, result: PatternTables) -> dict[str, Callable[[Path], None]]:
        tables = result._asdict().items()
        return {
            name: partial(output.write_result, table) for name, table in tables if table is not None
        }

    def _build_disclosure(
        self, roster: Roster, *, also_to_sites: str = "", to_dealer: str
    ) -> dict[str, str]:
        """Describe what each party learns. Sites learn the patterns and `also_to_sites`."""
        rules = "" if self.min_confidence is None else " and which of their rules are confident"
        counts = ", their counts, the pooled number of baskets" if self.reveals_supports else ""
        to_sites = f"Which itemsets are frequent{counts}{rules}.{also_to_sites}"
        return build_disclosure(roster, to_sites, to_dealer)


def create_low_threshold_error(option: str, value: object) -> OptionError:
    """Create the error for a threshold so low that a pattern could identify individuals."""
    return OptionError(
        f"{option}={value} gives a threshold below {MIN_ROW_COUNT} baskets, at which a pattern "
        f"can disclose individual rows. Raise {option}."
    )
