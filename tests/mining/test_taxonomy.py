"""Mining, counting and hiding under a taxonomy, against brute force."""

import json
import random
from collections import Counter

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import naive
from tests.helpers.naive import create_rows, group_into_sets, read_itemset_counts, read_rule_counts

# Three levels; c has two parents, e is Y's only child, and f has no parent.
LINKS = [("a", "X"), ("b", "X"), ("c", "X"), ("c", "W"), ("d", "W"), ("e", "Y")]
LINKS += [("X", "T"), ("Y", "T")]
TAXONOMY = pl.DataFrame(LINKS, schema=["item", "parent"], orient="row")


def get_ancestors(item):
    parents = {parent for child, parent in LINKS if child == item}
    return parents.union(*map(get_ancestors, parents))


def add_ancestors(items):
    return set(items).union(*map(get_ancestors, items))


def generate_baskets(seed, baskets=40):
    rng = random.Random(seed)
    return [rng.choices("abcdef", k=rng.randint(1, 4)) for _ in range(baskets)]


def mine_naively(baskets, min_count):
    counts = naive.mine_itemsets(list(map(add_ancestors, baskets)), min_count)
    return {
        items: n
        for items, n in counts.items()
        if not any(get_ancestors(i) & {*items} for i in items)
    }


def filter_by_kind(counts, kind, total):
    def get_other_counts(items, predicate):
        return [n for other, n in counts.items() if other != items and predicate(other)]

    def is_kept(items, count):
        narrower = get_other_counts(items, lambda other: add_ancestors(other) >= set(items))
        return {
            "all": True,
            "closed": count not in narrower,
            "maximal": not narrower,
            "generators": count not in [total, *get_other_counts(items, set(items).issuperset)],
        }[kind]

    return {items: count for items, count in counts.items() if is_kept(items, count)}


@pytest.fixture
def taxonomy(request, connection, tmp_path):
    """The taxonomy in the form that the test's interface accepts."""
    surface = request.node.callspec.params["surface"]
    connection.register("links", TAXONOMY.to_arrow())
    TAXONOMY.write_csv(tmp_path / "links.csv")
    return {"sql": "links", "cli": str(tmp_path / "links.csv")}.get(surface, TAXONOMY)


def test_every_interface_mines_across_levels(surface, taxonomy):
    baskets = generate_baskets(0)
    actual = surface("itemsets", create_rows(baskets), taxonomy=taxonomy, min_count=2)
    assert read_itemset_counts(actual) == mine_naively(baskets, 2)
    counted = surface("support", create_rows(baskets), [["T", "W"], ["X"]], taxonomy=taxonomy)
    assert counted["count"].to_list() == [
        mine_naively(baskets, 1)[key] for key in [("T", "W"), ("X",)]
    ]


@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
@pytest.mark.parametrize("seed", range(3))
def test_kinds_lengths_and_constraints_match_brute_force(kind, seed):
    baskets = generate_baskets(seed)
    options = [{}, {"max_len": 2}, {"contains": "W"}][seed]
    expected = {
        items: count
        for items, count in filter_by_kind(mine_naively(baskets, 2), kind, len(baskets)).items()
        if len(items) <= options.get("max_len", 9) and options.get("contains", items[0]) in items
    }
    actual = ppdm.itemsets(
        create_rows(baskets), taxonomy=TAXONOMY, min_count=2, kind=kind, **options
    )
    assert read_itemset_counts(actual) == expected


def test_rules_have_exact_counts_and_can_be_evaluated():
    baskets = generate_baskets(1)
    kept, all_rules = (
        mine_naively(baskets, 3),
        naive.mine_rules(list(map(add_ancestors, baskets)), 3, 0.5),
    )
    rules = ppdm.rules(create_rows(baskets), taxonomy=TAXONOMY, min_count=3, min_confidence=0.5)
    expected = {key: n for key, n in all_rules.items() if tuple(sorted(key[0] + key[1])) in kept}
    assert expected
    assert read_rule_counts(rules) == expected
    assert ppdm.evaluate(rules, create_rows(baskets), taxonomy=TAXONOMY).equals(rules)


def test_groups_are_mined_independently(in_sql, in_python, connection):
    shops = [generate_baskets(2), generate_baskets(3)]
    rows = pl.concat(create_rows(baskets).with_columns(shop=n) for n, baskets in enumerate(shops))
    connection.register("links", TAXONOMY.to_arrow())
    for call, links in [(in_python, TAXONOMY), (in_sql, "links")]:
        options = {"basket": ["shop", "basket"], "by": "shop", "min_count": 3}
        actual = call("itemsets", rows, taxonomy=links, **options)
        for number, baskets in enumerate(shops):
            assert read_itemset_counts(actual.filter(shop=number)) == mine_naively(baskets, 3)


def test_deep_taxonomy_yields_one_itemset_per_level():
    chain = pl.DataFrame({"item": range(60), "parent": range(1, 61)})
    assert ppdm.itemsets(create_rows([[0]] * 2), taxonomy=chain, min_count=2).height == 61


def test_links_match_in_any_letter_case_and_an_item_may_be_a_category():
    links = TAXONOMY.vstack(pl.DataFrame({"item": ["z"], "parent": [" x"]}))
    actual = ppdm.itemsets(create_rows([["A"], ["x "]]), taxonomy=links, min_count=1)
    assert read_itemset_counts(actual) == {("A",): 1, ("X",): 2, ("T",): 2}


def test_integers_under_text_categories_keep_their_type_in_a_release():
    rows = create_rows([[1, 3], [2, 3], [1, 2, 3], [4]] * 3)
    links = pl.DataFrame({"item": [1.0, 2.0], "parent": ["dairy"] * 2})
    assert ppdm.support(rows, [["dairy", "3"]], taxonomy=links)["count"].item() == 9
    release = ppdm.hide(rows, [["Dairy"]], taxonomy=links, min_count=1)
    assert release.data.equals(rows.filter(pl.col("item") > 2))
    assert release.edits.schema["item"] == pl.Int64


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"item": ["a", "X", "Y"], "parent": ["X", "Y", "x"]}, "cycle"),
        ({"item": ["a"], "category": ["X"]}, "needs the columns"),
        ({"item": ["z"], "parent": ["X"]}, "no item of the data"),
    ],
)
def test_invalid_taxonomy_is_rejected(in_python, in_sql, connection, links, message):
    connection.register("links", pl.DataFrame(links).to_arrow())
    for call, taxonomy in [(in_python, pl.DataFrame(links)), (in_sql, "links")]:
        with pytest.raises(ppdm.DataError, match=message):
            call("itemsets", create_rows("ab*2"), taxonomy=taxonomy, min_count=1)


def test_every_interface_hides_a_category(surface, taxonomy):
    rows, secrets = create_rows(generate_baskets(0, 120)), [["T", "W"], ["X", "f"]]
    options = {"taxonomy": taxonomy, "min_support": 0.05}
    released = surface("hide", rows, secrets, **options)
    before, after = (
        [add_ancestors(basket) for basket in group_into_sets(side)] for side in (rows, released)
    )
    for secret in secrets:
        assert naive.count_support(after, secret) < naive.compute_min_count(0.05, after)
        assert naive.count_support(before, secret) >= naive.compute_min_count(0.05, before)
    assert not Counter(released.rows()) - Counter(rows.rows())
    audit_rows = surface("audit", rows, released, secrets, **options)
    assert audit_rows["count_after"].to_list() == [
        naive.count_support(after, secret) for secret in secrets
    ]


@pytest.mark.parametrize("method", ["search", "iga", "swa"])
def test_threshold_holds_when_baskets_are_emptied(method):
    rows = create_rows("ab*40 a*30 c*10 af*10 f*20")
    release = ppdm.hide(rows, [["X"]], taxonomy=TAXONOMY, min_support=0.3, method=method)
    after = [add_ancestors(basket) for basket in group_into_sets(release.data)]
    assert 0 < naive.count_support(after, ["X"]) < 0.3 * len(after)


def test_audit_and_report_count_with_the_taxonomy(tmp_path):
    rows, secrets, options = create_rows(generate_baskets(0, 80)), [["X", "f"]], {"min_count": 4}
    release = ppdm.hide(rows, secrets, taxonomy=TAXONOMY, **options)
    before, after = (
        mine_naively(group_into_sets(rows), 4),
        mine_naively(group_into_sets(release.data), 4),
    )
    non_sensitive = {items for items in before if not add_ancestors(items) >= {"X", "f"}}
    assert set(read_itemset_counts(release.audit.lost)) == non_sensitive - set(after)
    assert release.audit.itemset_damage.innocent_count == len(non_sensitive)

    ppdm.write_report(release.audit, tmp_path / "report.json")
    query = json.loads((tmp_path / "report.json").read_text())["recheck_sql"]
    for table, counts in [(release.data, []), (rows, [before["X", "f"]])]:
        with duckdb.connect() as plain_connection:
            plain_connection.register("released", table.to_arrow())
            assert plain_connection.sql(query).pl()["count"].to_list() == counts


def test_output_cannot_overwrite_taxonomy_file(run):
    create_rows("af*9").write_csv("rows.csv")
    TAXONOMY.write_csv("links.csv")
    arguments = ["rows.csv", "--taxonomy=links.csv", "--min-count=2", "--out=links.csv"]
    assert run("rules", *arguments)[0] == run("hide", *arguments, "--secret=X,f", "--force")[0] == 2
    assert pl.read_csv("links.csv").equals(TAXONOMY)


def test_randomize_rejects_taxonomy(in_sql):
    rows = create_rows("ab*3")
    with pytest.raises(ppdm.OptionError, match="cannot take a taxonomy"):
        in_sql("randomize", rows, rows.select("item"), taxonomy="links", retain=0.9, insert=0.1)


def test_dropping_a_category_drops_its_items():
    victims = pl.DataFrame({"basket": [0], "item": ["T"]})
    remaining = ppdm.drop(create_rows("adef ab"), victims, taxonomy=TAXONOMY)
    assert group_into_sets(remaining) == [{"d", "f"}, {"a", "b"}]


def test_kept_proxy_column_for_category_item_is_rejected():
    rows = create_rows("af*30 df*30 be*20").with_columns(
        name=pl.col("item").replace("d", "a") + "!"
    )
    with pytest.raises(ppdm.RecountError, match="stands for the item"):
        ppdm.hide(rows, [["X", "f"]], taxonomy=TAXONOMY, keep="name", min_count=10, method="iga")


@pytest.mark.parametrize(
    "options",
    [{"max_lift": 2}, {"protect": ["a"]}, {"method": "exact"}, {"ledger": "private.ledger"}],
)
def test_hide_rejects_options_unsupported_with_taxonomy(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ppdm.OptionError, match="taxonomy"):
        ppdm.hide(create_rows("af*9"), [["X", "f"]], taxonomy=TAXONOMY, min_count=3, **options)
    assert not (tmp_path / "private.ledger").exists()
