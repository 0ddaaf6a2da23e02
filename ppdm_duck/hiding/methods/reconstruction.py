"""The method that releases synthetic baskets, generated from the sanitized itemset lattice."""

import numpy as np
import polars as pl

from ppdm_duck.counting.packing import PACKED_TYPE, pack_chunks, unpack_chunks
from ppdm_duck.engine.steps import Step, add_assertions, load_materialized, load_view
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.errors import OptionError
from ppdm_duck.hiding.edit_types import REBUILD
from ppdm_duck.hiding.encoding import build_canonical_codes, encode_lines
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.problem import HidingProblem
from ppdm_duck.kernels.list_columns import to_ragged_array


def propose_synthetic_lines(problem: HidingProblem) -> Step:
    """Return the `basket_number` and `item` of each line of the synthetic table."""
    secrets, canonical_codes = problem.secrets, build_canonical_codes(problem.secrets)
    lines = encode_lines(secrets.baskets.lines, secrets, canonical_codes)
    baskets = load_view("hiding/reconstruction/distinct_codes.duckdb", encoded_lines=lines)
    secret_max_counts = load_view(
        "hiding/reconstruction/secret_max_counts.duckdb",
        quotas=problem.quotas,
        counts=secrets.counts,
        distinct_items=secrets.patterns.distinct_items,
        canonical_codes=canonical_codes,
    )
    bad_id_type = load_view("hiding/checks/unsupported_id_type.duckdb", lines=secrets.baskets.lines)
    return load_materialized(
        "hiding/reconstruction/synthetic_lines.duckdb",
        synthesize=synthesize_baskets,
        packed=pack_chunks(baskets),
        secret_max_counts=secret_max_counts,
        threshold=add_assertions(
            problem.constraint_plan.damage_threshold, OptionError, bad_id_type
        ),
        seed_row=problem.seed,
        items=secrets.baskets.items,
    )


@declare_table_udf(
    "ppdm_kernel_synthesize",
    [PACKED_TYPE, "struct(secret integer[], highest bigint)[]", "bigint", "varchar"],
    "basket_number bigint, code integer",
)
def synthesize_baskets(
    chunks: pl.Series, secret_max_counts: pl.Series, threshold: int, seed: str
) -> pl.DataFrame:
    """Return the encoded lines of synthetic baskets, which are numbered from 1."""
    from ppdm_duck.reconstruction.synthesis import synthesize_table

    secrets, max_counts = secret_max_counts.struct.unnest().sort("secret")
    basket_indices, codes = synthesize_table(
        unpack_chunks(chunks),
        to_ragged_array(secrets),
        max_counts.to_numpy(),
        threshold,
        int(seed, 16),
    )
    return pl.DataFrame({"basket_number": basket_indices + 1, "code": codes.astype(np.int32)})


METHODS = {
    "reconstruct": Method(
        propose_synthetic_lines,
        "reconstruction",
        "Chen et al. 2004",
        edit_type=REBUILD,
        udfs=[synthesize_baskets],
    ),
}
