"""Mining as SQL steps: encode the items, call the kernel and decode the result."""

import json
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from numbers import Integral
from typing import Any

import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.packing import PACKED_TYPE, unpack_chunks
from ppdm_duck.counting.taxonomy import parse_ancestors
from ppdm_duck.engine.steps import ScalarUdf, Sql, Step, create_empty_relation, load_view
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.mining.groups import GroupedBaskets, split_off_groups
from ppdm_duck.mining.queries import GROUP_COLUMN, ItemsetQuery, RuleQuery

# A UDF's return type is fixed, so the requested measures are returned in one list column.
_MEASURES_COLUMN = "ppdm_measures"
_FRACTION_OPTIONS = ("min_support", "min_confidence", "min_lift")


@dataclass(frozen=True, eq=False)
class MiningStep(Step):
    """A step that exposes its `baskets` and `query`, so that a warehouse backend can mine them."""

    baskets: Baskets = field(kw_only=True)
    query: ItemsetQuery = field(kw_only=True)


def build_mining_step(baskets: Baskets, query: ItemsetQuery) -> Step:
    """Return the itemsets or rules that `query` requests. For `by`, `baskets` must be grouped."""
    columns = [
        f"list_transform(pattern.{name}, lambda item_index: decoder.items[item_index]) as {name}"
        if name in query.itemset_columns
        else f"pattern.{name}"
        for name in query.column_types
    ]
    measures = query.columns[len(columns) :]
    columns += [
        f"pattern.{_MEASURES_COLUMN}[{number}] as {name}" for number, name in enumerate(measures, 1)
    ]
    groups = create_empty_relation(label="integer", number="integer")
    if isinstance(baskets, GroupedBaskets):
        groups = baskets.groups
        columns.insert(0, f"unnest(grouping_labels.labels[pattern.{GROUP_COLUMN} + 1])")
    step = load_view(
        "mining/mined_patterns.duckdb",
        mine=MINING_UDFS[type(query), bool(query.by or measures)],
        packed_baskets=baskets.packed,
        query=json.dumps(asdict(query), default=_serialize_value),
        item_values=load_view("mining/item_values.duckdb", dictionary=baskets.items)
        if query.named_items
        else create_empty_relation(item_values="varchar"),
        ancestor_codes=baskets.ancestor_codes,
        dictionary=baskets.items,
        groups=groups,
        columns=Sql(", ".join(columns)),
    )
    return MiningStep(**vars(step), baskets=baskets, query=query)


def _declare_mining_udf(query_type: type[ItemsetQuery], *, has_extras: bool) -> ScalarUdf:
    """Declare the UDF that mines encoded baskets into patterns of dictionary positions.

    With `has_extras`, its result also has the group number and the list of measures.
    """
    types = query_type.column_types | (
        {GROUP_COLUMN: "bigint", _MEASURES_COLUMN: "double[]"} if has_extras else {}
    )
    name = (
        f"ppdm_kernel_{'rules' if query_type is RuleQuery else 'itemsets'}{'_extras' * has_extras}"
    )
    columns = ", ".join(map(" ".join, types.items()))

    def mine(
        baskets: pl.Series,
        options_json: str,
        item_values_json: str | None,
        ancestors_json: str | None,
    ) -> pl.DataFrame:
        query = query_type(**_parse_options(options_json))
        rows = _mine_chunks(baskets, query, item_values_json, ancestors_json)
        measures = query.columns[len(query_type.column_types) :]
        if not has_extras:
            return rows
        return rows.select(
            *query_type.column_types,
            pl.col(GROUP_COLUMN) if query.by else pl.lit(None, pl.Int64).alias(GROUP_COLUMN),
            (pl.concat_list(measures) if measures else pl.lit(None)).alias(_MEASURES_COLUMN),
        )

    return declare_table_udf(name, [PACKED_TYPE, "varchar", "varchar", "varchar"], columns)(mine)


def _mine_chunks(
    baskets: pl.Series,
    query: ItemsetQuery,
    item_values_json: str | None,
    ancestors_json: str | None,
) -> pl.DataFrame:
    from ppdm_duck.kernels.encoder import EncodedBaskets
    from ppdm_duck.mining.miner import mine_patterns

    encoded, groups = (
        split_off_groups(unpack_chunks(baskets)) if query.by else (unpack_chunks(baskets), None)
    )
    # SQL list positions start at 1.
    positions = pl.int_range(1, int(encoded.values.max(initial=-1)) + 2, dtype=pl.Int32, eager=True)
    item_values = (
        pl.Series(json.loads(item_values_json), strict=False) if item_values_json else None
    )
    return mine_patterns(
        EncodedBaskets(encoded, positions),
        query,
        groups=groups,
        item_values=item_values,
        ancestors=parse_ancestors(ancestors_json),
    )


def _serialize_value(value: object) -> int | str:
    return int(value) if isinstance(value, Integral) else str(value)


def _parse_options(options_json: str) -> dict[str, Any]:
    return {
        name: Fraction(value) if name in _FRACTION_OPTIONS and isinstance(value, str) else value
        for name, value in json.loads(options_json).items()
    }


MINING_UDFS = {
    (query_type, has_extras): _declare_mining_udf(query_type, has_extras=has_extras)
    for query_type in (ItemsetQuery, RuleQuery)
    for has_extras in (False, True)
}
