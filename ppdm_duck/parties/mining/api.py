"""The public mining functions. They run the protocols of `ppdm party run` in one process."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppdm_duck.io.columns import BASKET, ITEM, Layout, Names
from ppdm_duck.io.paths import PathLike
from ppdm_duck.mining.queries import ItemsetKind
from ppdm_duck.parties.in_process import RunReport, SiteTables, run_task
from ppdm_duck.parties.mining.horizontal import HorizontalMiningTask
from ppdm_duck.parties.mining.task import MiningTask, Reveal
from ppdm_duck.parties.mining.vertical import VerticalMiningTask
from ppdm_duck.parties.patterns import PatternResult
from ppdm_duck.validation import Proportion


@dataclass(frozen=True)
class Patterns(RunReport, PatternResult):
    """The patterns of the pooled data, as `horizontal` and `vertical` return them.

    Attributes:
        itemsets: A Polars frame with the column `itemset`. With `reveal="supports"` it has all the
            columns of `ppdm.itemsets`.
        rules: A Polars frame with the columns `antecedent` and `consequent`. With
            `reveal="supports"` it has all the columns of `ppdm.rules`. Requires `min_confidence`.
        learned: A description of what each party learned, by party name.
        opened: The log of all values that were reconstructed from shares. Each entry has a
            `description`, a `value_count` and a `recipient`, which is None for all sites.
        sent_bytes: The total traffic of all parties.
    """


def horizontal(
    sites: SiteTables,
    *,
    items: Iterable[Any] | PathLike,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    min_confidence: Proportion | None = None,
    min_len: int = 1,
    max_len: int | None = None,
    max_consequent_len: int | None = None,
    kind: ItemsetKind = "all",
    reveal: Reveal = "patterns",
) -> Patterns:
    """Mine the pooled data of sites that have different baskets.

    Baskets at different sites are distinct, even if their ids are equal.

    Args:
        sites: Two or more tables or files, as a list or as a dict by site name.
        items: The public items, which are integers or strings, or a CSV or Parquet file with a
            column `item`. Other items are not mined.
        basket: The column or columns that identify a basket.
        item: The item column or columns.
        layout: The layout of the tables, as in `ppdm.itemsets`.
        min_support: The threshold as a fraction of the pooled baskets. It must amount to at least
            5 baskets. Mutually exclusive with `min_count`.
        min_count: The threshold as a number of pooled baskets, at least 5.
        min_confidence: If given, also mine the rules with at least this confidence.
        min_len: The minimum number of items in an itemset or a rule.
        max_len: The maximum number of items in an itemset or a rule.
        max_consequent_len: The maximum number of items in a consequent. Requires `min_confidence`.
        kind: `"all"`, `"closed"`, `"maximal"` or `"generators"`. Any but `"all"` requires
            `reveal="supports"`.
        reveal: `"patterns"` opens only which patterns reach the thresholds. `"supports"` also opens
            their counts and the pooled number of baskets, and requires three or more sites.

    Returns:
        The `Patterns` of the pooled data.

    Raises:
        OptionError: An option is invalid, or unsafe for these sites.
        DataError: A table cannot be read, or its items have an unsupported type.
        TooLargeError: There are too many baskets, candidates or rules.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> store = pl.DataFrame({"basket": [1, 1, 2, 3], "item": ["tea", "jam", "tea", "tea"]})
        >>> result = ppdm.parties.horizontal([store, store], items=["jam", "tea"], min_count=5)
        >>> result.itemsets["itemset"].to_list()
        [['tea']]
    """
    terms = dict(locals())
    arguments = {name: terms.pop(name) for name in ("sites", *MiningTask.read_option_types)}
    return _run_mining_task(HorizontalMiningTask.from_terms(terms, Path()), **arguments)


def vertical(
    sites: SiteTables,
    *,
    basket: Names = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    min_confidence: Proportion | None = None,
    min_len: int = 1,
    max_len: int | None = None,
    max_consequent_len: int | None = None,
    kind: ItemsetKind = "all",
    reveal: Reveal = "patterns",
) -> Patterns:
    """Mine the pooled data of sites that have different items, joined privately on a key.

    The pooled data has one basket for each key that any site has.

    Args:
        sites: Two or more tables or files, as a list or as a dict by site name. Each may have up
            to 2,000,000 keys. Items are integers or strings, and each must occur at one site only.
        basket: The key column or columns. Keys are compared as text, so `7` matches `"7"` but not
            `"007"`.
        item: The item column or columns.
        layout: The layout of the tables, as in `ppdm.itemsets`.
        min_support: The threshold as a fraction of the pooled baskets. It must amount to at least
            5 baskets. Mutually exclusive with `min_count`.
        min_count: The threshold as a number of pooled baskets, at least 5.
        min_confidence: If given, also mine the rules with at least this confidence.
        min_len: The minimum number of items in an itemset or a rule.
        max_len: The maximum number of items in an itemset or a rule.
        max_consequent_len: The maximum number of items in a consequent. Requires `min_confidence`.
        kind: `"all"`, `"closed"`, `"maximal"` or `"generators"`. Any but `"all"` requires
            `reveal="supports"`.
        reveal: `"patterns"` opens only which patterns reach the thresholds. `"supports"` also opens
            their counts and the pooled number of baskets.

    Returns:
        The `Patterns` of the pooled data.

    Raises:
        OptionError: An option is invalid, or the threshold is below 5 baskets.
        DataError: A table cannot be read, a key or an item has an unsupported type, or two sites
            have the same item.
        TooLargeError: There are too many keys, items, candidates or rules.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> grocer = pl.DataFrame({"basket": range(8), "item": "tea"})
        >>> baker = pl.DataFrame({"basket": range(2, 9), "item": "bun"})
        >>> result = ppdm.parties.vertical([grocer, baker], min_count=5, reveal="supports")
        >>> sorted(result.itemsets.select("itemset", "count").rows())
        [(['bun'], 7), (['bun', 'tea'], 6), (['tea'], 8)]
    """
    terms = dict(locals())
    arguments = {name: terms.pop(name) for name in ("sites", *MiningTask.read_option_types)}
    return _run_mining_task(VerticalMiningTask(**terms), **arguments)


def _run_mining_task(task: MiningTask, sites: SiteTables, **read_options: Any) -> Patterns:
    [tables, *_], report_fields = run_task(task, sites, **read_options)
    return Patterns(*tables, **report_fields)
