"""The query plan of the `ppdm_reconstruct` macro."""

import json
from dataclasses import asdict

import polars as pl

from ppdm_duck.engine.steps import Step, load_materialized, sort_rows
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.reconstruction.options import ReconstructionOptions


def build_reconstruction_plan(itemsets: Step, options: ReconstructionOptions) -> Step:
    """Build the plan that yields rows of `basket` and `item` from a table of itemsets."""
    lines = load_materialized(
        "reconstruction/reconstructed_lines.duckdb",
        reconstruct_baskets=reconstruct_baskets_udf,
        itemsets=itemsets,
        options_json=json.dumps(asdict(options)),
    )
    return sort_rows(lines, by="basket asc, item asc")


@declare_table_udf(
    "ppdm_kernel_reconstruct",
    ["struct(itemset varchar[], count double, support double)[]", "varchar"],
    "basket bigint, item varchar",
)
def reconstruct_baskets_udf(itemsets: pl.Series, options_json: str) -> pl.DataFrame:
    """Return the reconstructed rows. A column that the input table lacks arrives as all nulls."""
    from ppdm_duck.reconstruction.pipeline import reconstruct_table

    columns = [column for column in itemsets.struct.unnest() if column.count()]
    return reconstruct_table(
        pl.DataFrame(columns), ReconstructionOptions(**json.loads(options_json))
    ).rows
