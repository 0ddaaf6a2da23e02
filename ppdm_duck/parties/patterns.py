"""The mining query and the result type that multi-party miners have in common."""

from dataclasses import dataclass, field

import polars as pl

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import OptionError
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets, answer_query
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from ppdm_duck.options import COUNT, FRACTION, declare_option
from ppdm_duck.validation import Proportion, check_count, check_proportion


@dataclass(frozen=True)
class PatternQuery(Threshold):
    """The options of a miner that obtains the exact count of every frequent itemset."""

    min_confidence: Proportion | None = declare_option(None, FRACTION, "The minimum confidence.")
    max_len: int | None = declare_option(None, COUNT, "The maximum number of items.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.has_threshold:
            raise OptionError(
                "Mining requires a threshold: min_support (a fraction of the baskets, such as "
                "0.01) or min_count (a number of baskets); got neither."
            )
        check_count("max_len", self.max_len)
        if self.min_confidence is not None:
            check_proportion("min_confidence", self.min_confidence)

    def build_itemsets(self, frequent: FrequentItemsets) -> pl.DataFrame:
        """Return the frequent itemsets, with the columns of `ppdm.itemsets`."""
        return answer_query(frequent, ItemsetQuery(self.min_support, self.min_count))

    def build_rules(self, frequent: FrequentItemsets) -> pl.DataFrame | None:
        """Return the rules, with the columns of `ppdm.rules`, or None without `min_confidence`."""
        if self.min_confidence is None:
            return None
        query = RuleQuery(self.min_support, self.min_count, min_confidence=self.min_confidence)
        return answer_query(frequent, query)


@dataclass(frozen=True)
class PatternResult:
    """The base of results that have frequent itemsets and, optionally, rules."""

    itemsets: pl.DataFrame
    _rules: pl.DataFrame | None = field(repr=False)

    @property
    def rules(self) -> pl.DataFrame:
        """The rules that reach `min_confidence`. Raises `OptionError` if that was not given."""
        if self._rules is None:
            raise OptionError("No rules were mined, because min_confidence was None.")
        return self._rules
