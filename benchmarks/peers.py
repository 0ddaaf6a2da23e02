"""Adapters that run other miners and convert their results to Arrow tables of item codes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import fim
import numpy as np
import pandas as pd
import pyarrow as pa
import rusket
from mlxtend.frequent_patterns import fpgrowth

from benchmarks.cases import MIN_CONFIDENCE, Baskets

_ITEM_CODES_TYPE = pa.list_(pa.int32())
ITEMSET_TYPE = pa.struct({"itemset": _ITEM_CODES_TYPE, "count": pa.int64()})
_RULE_TYPE = pa.struct(
    {"consequent": pa.int32(), "antecedent": _ITEM_CODES_TYPE}
    | dict.fromkeys(["count", "antecedent_count", "consequent_count"], pa.int64())
    | dict.fromkeys(["support", "confidence", "lift"], pa.float64())
)
_RUSKET_COUNT_COLUMNS = {
    "support": "count",
    "antecedent support": "antecedent_count",
    "consequent support": "consequent_count",
}

PYFIM_ITEMSET_OPTIONS = {"target": "s", "report": "a"}
# Mode "o" applies the threshold to the whole rule. "abhscl" selects ppdm's six measures.
PYFIM_RULE_OPTIONS = {
    "target": "r",
    "report": "abhscl",
    "mode": "o",
    "zmin": 2,
    "conf": 100 * MIN_CONFIDENCE,
}


class PreparedMiner(NamedTuple):
    """A miner bound to its input. `mine` returns a native result, which `to_table` converts."""

    mine: Callable[[], Any]
    to_table: Callable[[Any], pa.Table]


class Peer(NamedTuple):
    """One algorithm of another library. Of the peers with one `name`, the fastest is reported."""

    name: str
    prepare: Callable[[Baskets, int], PreparedMiner]


def build_pyfim_input(baskets: Baskets) -> list[list[int]]:
    """Append an empty basket, without which pyfim omits items that occur in every basket."""
    return [*baskets.lists, []]


def _prepare_pyfim_itemsets(
    algorithm: Callable[..., Any], baskets: Baskets, min_count: int
) -> PreparedMiner:
    return PreparedMiner(
        partial(algorithm, build_pyfim_input(baskets), supp=-min_count, **PYFIM_ITEMSET_OPTIONS),
        lambda result: pa.Table.from_struct_array(pa.array(result, ITEMSET_TYPE)),
    )


def _prepare_pyfim_rules(
    algorithm: Callable[..., Any], baskets: Baskets, min_count: int
) -> PreparedMiner:
    def to_table(result: list[Any]) -> pa.Table:
        table = pa.Table.from_struct_array(pa.array(result, _RULE_TYPE))
        offsets = np.arange(len(result) + 1, dtype=np.int32)
        consequents = pa.ListArray.from_arrays(offsets, table["consequent"].combine_chunks())
        return table.set_column(0, "consequent", consequents)

    return PreparedMiner(
        partial(algorithm, build_pyfim_input(baskets), supp=-min_count, **PYFIM_RULE_OPTIONS),
        to_table,
    )


def _to_min_support(baskets: Baskets, min_count: int) -> float:
    """Return the support half a basket below `min_count`, so rounding cannot change it."""
    return (min_count - 0.5) / baskets.basket_count


def _to_counts(baskets: Baskets, supports: pd.Series) -> np.ndarray:
    return np.rint(supports.to_numpy() * baskets.basket_count).astype(np.int64)


def _to_itemset_table(baskets: Baskets, result: pd.DataFrame) -> pa.Table:
    itemsets = pa.array(result["itemsets"], _ITEM_CODES_TYPE)
    return pa.table({"itemset": itemsets, "count": _to_counts(baskets, result["support"])})


def _prepare_rusket_itemsets(baskets: Baskets, min_count: int) -> PreparedMiner:
    min_support = _to_min_support(baskets, min_count)
    return PreparedMiner(
        partial(rusket.mine, baskets.matrix, min_support, method="fpgrowth", use_colnames=False),
        partial(_to_itemset_table, baskets),
    )


def _prepare_rusket_rules(baskets: Baskets, min_count: int) -> PreparedMiner:
    mine_itemsets = _prepare_rusket_itemsets(baskets, min_count).mine

    def mine_rules() -> pd.DataFrame:
        measures = [*_RUSKET_COUNT_COLUMNS, "confidence", "lift"]
        return rusket.association_rules(
            mine_itemsets(),
            baskets.basket_count,
            min_threshold=MIN_CONFIDENCE,
            return_metrics=measures,
        )

    def to_table(result: pd.DataFrame) -> pa.Table:
        sides = {
            side: pa.array(result[f"{side}s"], _ITEM_CODES_TYPE)
            for side in ("antecedent", "consequent")
        }
        counts = {
            name: _to_counts(baskets, result[support_column])
            for support_column, name in _RUSKET_COUNT_COLUMNS.items()
        }
        return pa.table(sides | counts)

    return PreparedMiner(mine_rules, to_table)


def _prepare_mlxtend_itemsets(baskets: Baskets, min_count: int) -> PreparedMiner:
    onehot = pd.DataFrame(baskets.matrix.toarray())
    return PreparedMiner(
        partial(fpgrowth, onehot, _to_min_support(baskets, min_count)),
        lambda result: _to_itemset_table(
            baskets, result.assign(itemsets=result["itemsets"].map(list))
        ),
    )


_PYFIM_ALGORITHMS = (fim.eclat, fim.fpgrowth)

ITEMSET_MINERS = [
    *(
        Peer("pyfim", partial(_prepare_pyfim_itemsets, algorithm))
        for algorithm in _PYFIM_ALGORITHMS
    ),
    Peer("rusket", _prepare_rusket_itemsets),
]
MLXTEND = Peer("mlxtend", _prepare_mlxtend_itemsets)
ONE_CONSEQUENT_MINERS = [
    Peer("pyfim", partial(_prepare_pyfim_rules, algorithm)) for algorithm in _PYFIM_ALGORITHMS
]
ANY_CONSEQUENT_MINERS = [Peer("rusket", _prepare_rusket_rules)]
