"""The query plan of the `ppdm_sequences` macro: encode the events, call the kernel, decode."""

import json
from dataclasses import asdict

import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.engine.steps import Sql, Step, add_assertions, load_view, quote_identifier
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.errors import DataError
from ppdm_duck.sequences.options import EventColumns, PatternQuery


def build_mining_plan(table: Step, columns: EventColumns, query: PatternQuery) -> Step:
    """Build the plan that yields each frequent `pattern` with its `count` and `support`."""
    names = columns.all_names
    missing_columns = load_view(
        "sequences/missing_columns.duckdb", table=table, required_names=names
    )
    # Pad with null columns, so that the query binds and the assertion can report a missing one.
    null_columns = ", ".join(f"null as {quote_identifier(name)}" for name in names)
    padded_table = load_view(
        "counting/pad_missing_columns.duckdb", table=table, nulls=Sql(null_columns)
    )
    table = add_assertions(padded_table, DataError, missing_columns)
    *id_columns, order_column, item_column = (f"source.{quote_identifier(name)}" for name in names)
    assertions = [
        load_view("sequences/null_keys", table=table, column_name=name, key_column=Sql(key_column))
        for name, key_column in zip(names[:-1], [*id_columns, order_column], strict=True)
    ]
    assertions.append(
        load_view("sequences/nested_items.duckdb", table=table, item_column=Sql(item_column))
    )
    events = load_view(
        "sequences/events.duckdb",
        table=table,
        id_sort_keys=Sql(", ".join(f"{column} asc" for column in id_columns)),
        order_column=Sql(order_column),
        item_column=Sql(item_column),
    )
    return load_view(
        "sequences/frequent_patterns.duckdb",
        mine_sequences=mine_sequences_udf,
        events=events,
        dictionary=Baskets(events, tuple(assertions)).items,
        order_name=names[-2],
        query_json=json.dumps(asdict(query)),
    )


@declare_table_udf(
    "ppdm_kernel_sequences",
    ["bigint[]", "varchar[]", "integer[]", "varchar", "varchar"],
    "pattern integer[][], count bigint, support double",
)
def mine_sequences_udf(
    sequences: pl.Series, orders: pl.Series, codes: pl.Series, order_name: str, query_json: str
) -> pl.DataFrame:
    """Mine patterns of item codes from three parallel lists with one element per event."""
    from ppdm_duck.sequences.events import EventTable
    from ppdm_duck.sequences.mining import mine_patterns

    # Error messages show the order column's name. The other two names only have to differ from it.
    columns = EventColumns(f"{order_name} sequence", order_name, f"{order_name} item")
    rows = pl.DataFrame(dict(zip(columns.all_names, (sequences, orders, codes), strict=True)))
    return mine_patterns(EventTable(rows, columns).encoded, PatternQuery(**json.loads(query_json)))
