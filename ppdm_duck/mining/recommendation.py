"""Recommend items for each basket from the best rules that apply to it."""

import numpy as np
import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.engine.steps import (
    Sql,
    Step,
    load_materialized,
    load_view,
    quote_identifier,
    sort_rows,
)
from ppdm_duck.engine.udfs import declare_table_udf
from ppdm_duck.mining.input_rules import RULE_CODES_TYPE, read_rules
from ppdm_duck.mining.measures import is_higher_better
from ppdm_duck.mining.queries import RECOMMENDATION_COLUMNS, RESULT_LIMIT, RecommendationOptions


def build_recommendation_step(
    baskets: Baskets, rules: Step, recommendation: RecommendationOptions
) -> Step:
    """Return the step that computes the result of `recommend`."""
    input_rules = read_rules(rules, recommendation.score_columns)
    scores = {
        name: f"scores[{number}]" for number, name in enumerate(recommendation.score_columns, 1)
    }
    score_order = ", ".join(
        f"{score} {'desc' if is_higher_better(name) else 'asc'} nulls last"
        for name, score in scores.items()
    )
    inputs = {"rules": input_rules.rows, "rule_codes": input_rules.rule_codes}
    dictionary = input_rules.build_dictionary(baskets)
    rows = load_view(
        "mining/rules/recommended.duckdb",
        recommend=recommend_items,
        numbered_baskets=load_materialized(
            "mining/rules/numbered_baskets.duckdb", lines=baskets.lines, dictionary=dictionary
        ),
        candidate_items=load_view(
            "mining/rules/candidate_items.duckdb", score_order=Sql(score_order), **inputs
        ),
        vocabulary=input_rules.vocabulary,
        k=min(int(recommendation.k), RESULT_LIMIT + 1),
        **inputs,
    )
    score_aliases = (f"{score} as {quote_identifier(name)}" for name, score in scores.items())
    return sort_rows(
        rows, select=", ".join([*RECOMMENDATION_COLUMNS, *score_aliases]), by="number, rank"
    )


@declare_table_udf(
    "ppdm_kernel_recommend",
    [
        "struct(number integer, codes integer[])[]",
        RULE_CODES_TYPE,
        'struct("position" integer, code integer, priority bigint)[]',
        "integer",
    ],
    'number integer, rank integer, "position" integer, code integer',
)
def recommend_items(
    numbered_baskets: pl.Series, antecedent_codes: pl.Series, candidate_rows: pl.Series, k: int
) -> pl.DataFrame:
    """Return each basket `number`'s recommended `code`s, with `rank` and the rule's `position`."""
    from ppdm_duck.kernels.list_columns import to_ragged_array
    from ppdm_duck.kernels.matching import build_trie, select_recommendations

    baskets = to_ragged_array(numbered_baskets.struct["codes"])
    antecedents, candidates = (
        antecedent_codes.struct.unnest(),
        candidate_rows.struct.unnest().sort("priority"),
    )
    candidate_codes = candidates["code"].to_numpy(writable=True)
    rule_indices, codes = antecedents["position"].to_numpy(), antecedents["code"].to_numpy()
    item_count = int(max(codes.max(initial=0), candidate_codes.max(initial=0))) + 1
    trie, nodes = build_trie(rule_indices.astype(np.int64), codes, baskets, item_count)
    selections = select_recommendations(
        trie, nodes[candidates["position"]], candidate_codes, baskets, k, RESULT_LIMIT
    )
    basket_indices, ranks, candidate_indices = selections.T
    ranked = pl.DataFrame(
        {"number": numbered_baskets.struct["number"].gather(basket_indices), "rank": ranks}
    )
    return ranked.hstack(candidates["position", "code"][candidate_indices])
