"""`evaluate` and `recommend` through every interface, against brute force."""

import random
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from ppdm_duck.mining import recommendation
from ppdm_duck.mining.measures import add_measures

SIDES = ["antecedent", "consequent"]
SPECIAL_ITEMS = ["007", "7", 'a "b", c', "line\nbreak", "=sum(A1)", "牛乳", "NULL", "back\\slash"]


def generate_baskets(seed, count=150, items=tuple("abcdefgh")):
    rng = random.Random(seed)
    return [rng.sample(items, rng.randint(0, 5)) for _ in range(count)]


def create_table(baskets):
    return pl.DataFrame({"basket": range(len(baskets)), "item": baskets}).explode(
        "item", empty_as_null=True
    )


def recommend_naively(baskets, rules, k, key):
    candidates = sorted(
        (key(rule), item, len(rule["antecedent"]), rule["antecedent"], rule["consequent"])
        for rule in rules.iter_rows(named=True)
        for item in rule["consequent"]
    )
    rows = []
    for number, basket in enumerate(baskets):
        best = {}
        for _, item, _, antecedent, consequent in candidates:
            if item not in basket and set(antecedent) <= set(basket):
                best.setdefault(item, (item, antecedent, consequent))
        rows += [(number, rank, *row) for rank, row in enumerate(list(best.values())[:k], 1)]
    return rows


def get_default_sort_key(rule):
    return -rule["confidence"], -rule["support"]


@pytest.fixture(params=["python", "lazy", "pandas", "arrow", "relation", "sql", "cli"])
def call(request, connection, in_sql, run):
    """`call(function, data, rules, **options)`, with both tables of one kind."""
    convert, convert_back = {
        "lazy": (pl.DataFrame.lazy, pl.LazyFrame.collect),
        "pandas": (pl.DataFrame.to_pandas, pl.from_pandas),
        "arrow": (pl.DataFrame.to_arrow, pl.from_arrow),
        "relation": (lambda rows: connection.from_arrow(rows.to_arrow()), lambda rows: rows.pl()),
    }.get(request.param, (pl.DataFrame.clone, pl.DataFrame.clone))

    def call_function(function, data, rules, **options):
        tables = (rules, data) if function == "evaluate" else (data, rules)
        if request.param == "sql":
            return in_sql(function, *tables, **options)
        if request.param != "cli":
            return convert_back(getattr(ppdm, function)(*map(convert, tables), **options))
        for number, rows in enumerate(tables):
            rows.write_parquet(f"{number}.parquet")
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        status, _, error = run(function, "0.parquet", "1.parquet", *flags, "--out=out.parquet")
        if status:
            raise ppdm.PpdmError(error)
        return pl.read_parquet("out.parquet")

    return call_function


@pytest.fixture(scope="module")
def rules():
    return ppdm.rules(create_table(generate_baskets(0)), min_count=3)


def test_evaluate_reproduces_mined_rules(call, rules):
    actual = call(
        "evaluate", create_table(generate_baskets(0)), rules, measures="all", correction="holm"
    )
    assert_frame_equal(actual, add_measures(rules, 150, "all", "holm"), check_exact=True)


@pytest.mark.parametrize(("count", "items"), [(1, "abcde"), (64, "abcdexyz"), (4200, "abcdefg")])
def test_counts_on_other_data_match_brute_force(rules, count, items):
    baskets, rules = generate_baskets(count, count, items), rules.sample(60, shuffle=True, seed=0)
    actual = ppdm.evaluate(rules, pl.DataFrame({"item": [basket * 2 for basket in baskets]}))
    assert actual.select(*SIDES, "^.*count$").rows() == [
        (left, right, *(sum(set(side) <= set(basket) for basket in baskets) for side in sides))
        for left, right in rules.select(SIDES).rows()
        for sides in [(left + right, left, right)]
    ]
    assert (actual["confidence"].is_null() == (actual["antecedent_count"] == 0)).all()


def test_recommendations_match_brute_force_in_any_row_order(call, rules):
    baskets = generate_baskets(1, items="abcdefxy")
    shuffled = (
        rows.sample(fraction=1, shuffle=True, seed=1) for rows in (create_table(baskets), rules)
    )
    actual = call("recommend", *shuffled, k=3)
    assert actual.columns == ["basket", "rank", "item", *SIDES, "confidence", "support"]
    assert actual[:, :5].rows() == recommend_naively(baskets, rules, 3, get_default_sort_key)


@pytest.mark.parametrize(("k", "name", "sign"), [(1, "lift", -1), (10**30, "p_value", 1)])
def test_recommend_ranks_by_any_measure(rules, k, name, sign):
    baskets, rules = (
        generate_baskets(2, 4200),
        add_measures(rules, 150, "fisher").sample(40, seed=0),
    )
    actual = ppdm.recommend(create_table(baskets), rules, k=k, rank_by=name)
    expected = recommend_naively(baskets, rules, k, lambda rule: sign * rule[name])
    assert actual[:, :5].rows() == expected


def test_rules_without_a_score_come_last(in_sql):
    scores = [float("nan"), None, -1.0, float("inf")]
    rules = pl.DataFrame({"antecedent": [[0]] * 4, "consequent": [[1], [2], [3], [4]], "x": scores})
    assert in_sql("recommend", create_table([[0]]), rules, rank_by="x")["item"].to_list() == [
        4,
        3,
        1,
        2,
    ]


@pytest.mark.parametrize("items", [SPECIAL_ITEMS, list(range(5, 13))])
def test_rules_are_read_back_from_csv(run, connection, items):
    data = create_table(generate_baskets(3, items=items))
    data.write_parquet("data.parquet")
    assert not run("rules", "data.parquet", "--min-count=8", "--out=rules.csv")[0]
    rules = ppdm.rules(data, min_count=8)
    for actual in (
        ppdm.evaluate("rules.csv", data),
        connection.sql("from ppdm_evaluate('rules.csv', 'data.parquet')").pl(),
    ):
        typed = actual.cast(dict(rules.schema)).with_columns(pl.col(SIDES).list.sort())
        assert_frame_equal(typed, rules)
    expected = ppdm.recommend(data, rules, k=2).select("basket", "item", "confidence")
    actual = ppdm.recommend(data, Path("rules.csv"), k=2).select(expected.columns)
    assert_frame_equal(actual.cast(dict(expected.schema)), expected)


def test_evaluate_accepts_rule_list_and_mlxtend_frame():
    data = create_table([["a", "b"], ["a"]]).cast({"item": pl.Categorical})
    mlxtend_rules = pl.DataFrame({"antecedents": [["a"]], "consequents": [["b"]]}).to_pandas()
    for rules in ([ppdm.Rule(["a"], ["b"])], mlxtend_rules.map(frozenset)):
        assert ppdm.evaluate(rules, data).rows() == [(["a"], ["b"], 1, 2, 1, 0.5, 0.5, 1)]


@pytest.mark.parametrize("call", ["python", "sql"], indirect=True)
def test_empty_rules_and_empty_baskets_are_accepted(call, rules):
    data = create_table(generate_baskets(0))
    assert call("evaluate", data, rules.clear()).schema == rules.schema
    assert call("evaluate", data.clear(), rules)["count"].to_list() == [0] * rules.height
    assert call("recommend", data, rules.clear()).is_empty()
    assert call("recommend", data.clear(), rules).is_empty()


def test_lazy_inputs_are_not_read_before_collect(rules):
    def track_reads(rows):
        return rows.lazy().map_batches(lambda batch: reads.append(1) or batch)

    reads, data = [], create_table(generate_baskets(0))
    plans = [
        track_reads(data).ppdm.evaluate(track_reads(rules)),
        track_reads(data).ppdm.recommend(rules),
    ]
    assert not reads
    assert plans[0].head(2).collect().equals(rules.head(2))
    assert plans[1].collect().equals(ppdm.recommend(data, rules))


@pytest.mark.parametrize("call", ["python", "sql"], indirect=True)
def test_invalid_input_is_rejected(call, rules):
    data = create_table(generate_baskets(0))
    for function, input_rules, options, message in [
        ("evaluate", rules.drop("consequent"), {}, '"consequent"'),
        ("evaluate", ppdm.itemsets(data, min_count=9), {}, '"antecedent"'),
        ("evaluate", rules.with_columns(antecedent=pl.lit("a")), {}, "list"),
        ("evaluate", rules.with_columns(pl.col("antecedent").list.head(0)), {}, "Rule 1 lacks"),
        ("evaluate", rules, {"measures": "lyft"}, "leverage"),
        ("evaluate", rules, {"item": "sku"}, "sku"),
        ("recommend", rules, {"item": "sku"}, "sku"),
        ("recommend", rules, {"rank_by": 'it\'s "x"'}, "column .it's"),
        ("recommend", rules.with_columns(x=pl.lit("high")), {"rank_by": "x"}, "numbers"),
        ("recommend", rules, {"rank_by": "antecedent"}, "rank_by needs"),
        ("recommend", rules, {"k": 0}, "k is 0"),
    ]:
        with pytest.raises(ppdm.PpdmError, match=message):
            call(function, data, input_rules, **options)


def test_recommend_raises_too_large_error_above_result_limit(rules, monkeypatch):
    monkeypatch.setattr(recommendation, "RESULT_LIMIT", 20)
    with pytest.raises(ppdm.TooLargeError, match="Lower k"):
        ppdm.recommend(create_table(generate_baskets(0)), rules)
