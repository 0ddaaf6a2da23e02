"""Compute the counts and measures of given rules on any baskets."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.packing import PACKED_TYPE, encode_baskets, pack_chunks, unpack_chunks
from ppdm_duck.engine.steps import Step, load_view, sort_rows
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.io.rules import RULE_SIDES
from ppdm_duck.mining.input_rules import RULE_CODES_TYPE, read_rules
from ppdm_duck.mining.measures import (
    COUNT_COLUMNS,
    add_measures,
    add_ratios,
)
from ppdm_duck.mining.queries import EvaluationOptions


def build_evaluation_step(baskets: Baskets, rules: Step, evaluation: EvaluationOptions) -> Step:
    """Return the step that computes the result of `evaluate`."""
    input_rules = read_rules(rules)
    rows = load_view(
        "mining/rules/evaluated.duckdb",
        evaluate=evaluate_rules,
        packed_baskets=pack_chunks(
            encode_baskets(baskets.lines, input_rules.build_dictionary(baskets))
        ),
        rule_codes=input_rules.rule_codes,
        rules=input_rules.rows,
        options=json.dumps(asdict(evaluation)),
    )
    measures = (
        f"measures[{number}] as {name}" for number, name in enumerate(evaluation.columns, 1)
    )
    return sort_rows(
        rows, select=", ".join([*RULE_SIDES, *COUNT_COLUMNS, *measures]), by="position"
    )


@declare_table_udf(
    "ppdm_kernel_evaluate",
    [PACKED_TYPE, RULE_CODES_TYPE, "varchar"],
    '"position" integer, count bigint, antecedent_count bigint, consequent_count bigint, '
    "measures double[]",
)
def evaluate_rules(chunks: pl.Series, rule_codes: pl.Series, options_json: str) -> pl.DataFrame:
    """Return each rule's counts, and its measures as a list because a UDF's columns are fixed."""
    from ppdm_duck.kernels.matching import build_trie, count_node_supports

    baskets, options = unpack_chunks(chunks), EvaluationOptions(**json.loads(options_json))
    positions, is_consequent, codes = (field.to_numpy() for field in rule_codes.struct.unnest())
    # Each rule is three patterns, ordered as `COUNT_COLUMNS`: union, antecedent, consequent.
    union_indices = len(COUNT_COLUMNS) * positions.astype(np.int64)
    pattern_indices, item_count = (
        np.append(union_indices, union_indices + 1 + is_consequent),
        int(codes.max(initial=0)) + 1,
    )
    trie, nodes = build_trie(pattern_indices, np.tile(codes, 2), baskets, item_count)
    counts = count_node_supports(trie, baskets)[nodes].reshape(-1, len(COUNT_COLUMNS))
    rules = add_ratios(pl.DataFrame(dict(zip(COUNT_COLUMNS, counts.T, strict=True))), baskets.size)
    rules = add_measures(rules, baskets.size, options.measures, options.correction)
    position = pl.int_range(pl.len(), dtype=pl.Int32).alias("position")
    return rules.select(position, *COUNT_COLUMNS, measures=pl.concat_list(options.columns))
