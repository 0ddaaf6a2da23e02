"""`hide(method="reconstruct")`, verified in plain Python."""

import random
from datetime import date
from math import ceil

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.reconstruction.test_reconstruct import count_itemsets, generate_baskets, group_baskets

METHOD = {"method": "reconstruct"}
BASKETS = generate_baskets(1)
LISTS = pl.DataFrame({"basket": range(5000, 5600), "item": BASKETS})
LINES = LISTS.explode("item")
FREQUENT = {itemset: count for itemset, count in count_itemsets(BASKETS).items() if count >= 60}
SECRETS = [list(itemset) for itemset in sorted(FREQUENT) if len(itemset) == 2][::7]
OPTIONS = {**METHOD, "min_support": 0.1}


def test_non_sensitive_counts_are_preserved_and_secrets_are_below_margin():
    lines = ppdm.demo_store().select(basket="order_id", item="sku")
    secrets = [["green paper", "skim milk"], ["beer", "cola", "crisps"], ["bananas", "bread"]]
    release = ppdm.hide(lines, secrets, **METHOD, min_support=0.02)
    original, synthetic = group_baskets(lines), group_baskets(release.data)
    listed, threshold = ppdm.itemsets(lines, min_support=0.02), ceil(len(original) / 50)
    baskets_by_item = dict(release.data.group_by("item").agg("basket").rows())

    def count_support(itemset):
        return len(set.intersection(*({*baskets_by_item[item]} for item in itemset)))

    non_sensitive = [row for row in listed.rows() if not any({*s} <= {*row[0]} for s in secrets)]
    assert len(synthetic) == len(original)
    assert all(count_support(secret) <= 0.9 * threshold for secret in secrets)
    assert all(
        abs(count_support(itemset) / count - 1) <= 0.1 for itemset, count, _ in non_sensitive
    )
    lost = sum(count_support(itemset) < threshold for itemset, *_ in non_sensitive)
    assert release.audit.lost.height == lost <= len(non_sensitive) / 50
    assert release.audit.ghosts.height <= len(non_sensitive) / 50
    assert release.edits["action"].to_list() == ["rebuild"] * lines.n_unique()


@pytest.mark.parametrize("seed", range(12))
def test_all_secrets_are_hidden_in_small_dense_tables(seed):
    rng = random.Random(seed)
    baskets = [rng.sample(range(5), rng.randint(1, 5)) for _ in range(rng.randint(8, 40))]
    secrets, min_support = (
        [rng.sample(range(5), rng.randint(1, 3)) for _ in range(3)],
        seed % 4 / 8 + 0.125,
    )
    release = ppdm.hide(pl.DataFrame({"item": baskets}), secrets, **METHOD, min_support=min_support)
    released = release.data["item"].to_list()
    assert all(released)
    assert all(
        count_itemsets(released)[*sorted(s)] < ceil(min_support * len(released)) for s in secrets
    )


def test_release_depends_only_on_counts_and_has_new_ids():
    released = ppdm.hide(LINES, SECRETS, **OPTIONS, seed=1).data
    shuffled = LISTS.with_columns(pl.col("item").shuffle(0)).explode("item").reverse()
    assert ppdm.hide(shuffled, SECRETS, **OPTIONS, seed=1).data.equals(released)
    assert released["basket"].unique(maintain_order=True).to_list() == list(range(1, 601))


@pytest.mark.parametrize("layout", ["rows", "lists", "onehot"])
def test_python_and_sql_agree_and_preserve_layout(in_sql, layout):
    onehot = LISTS.select("basket", **{str(n): pl.col("item").list.contains(n) for n in range(12)})
    table = {"rows": LINES, "lists": LISTS, "onehot": onehot}[layout].cast({"basket": pl.String})
    secrets = [list(map(str, secret)) for secret in SECRETS]
    rows = ppdm.hide(table, secrets, **OPTIONS, layout=layout).data
    assert rows.schema == table.schema
    assert in_sql("hide", table, secrets, **OPTIONS, layout=layout).equals(rows)


def test_cli_and_compare_accept_reconstruct_method(run):
    LINES.write_csv("lines.csv")
    flags = ["--secret", ", ".join(map(str, SECRETS[0])), "--min-support=0.1"]
    status, stdout, _ = run("hide", "lines.csv", *flags, "--method=reconstruct", "--out=shared.csv")
    assert (status, "Replaced" in stdout) == (0, True)
    assert run("audit", "lines.csv", "shared.csv", *flags)[0] == 0
    comparison = ppdm.compare(LINES, SECRETS, methods=["reconstruct"], min_support=0.1)
    assert comparison.table["failure", "edits", "error"].row(0) == (0, LINES.height, None)


@pytest.mark.parametrize("table", [LINES, LINES.clear()], ids=["full", "empty"])
def test_absent_secret_adds_no_constraint(table):
    release = ppdm.hide(table, [[0, 99]], **OPTIONS, missing="ignore")
    assert release.data.height == pytest.approx(table.height, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "day"}, "keep"),
        ({"by": "day"}, "by"),
        ({"basket": ["basket", "day"]}, "one column"),
        ({"basket": "day"}, "Cast it to text"),
        ({"pseudonymize": "basket", "key": "k" * 40}, "pseudonymize"),
        ({"max_deletions": 5}, "max_deletions"),
        ({"protect": [0]}, "protect"),
        ({"max_lift": 1}, "max_lift"),
        ({"ledger": "ledger"}, "ledger"),
    ],
)
def test_reconstruct_method_rejects_unsupported_options(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ppdm.OptionError, match=message):
        ppdm.hide(LINES.with_columns(day=date(2024, 1, 1)), SECRETS, **OPTIONS, **options)


def test_synthetic_release_is_rejected_as_previous():
    release = ppdm.hide(LINES, SECRETS, **OPTIONS)
    with pytest.raises(ppdm.OptionError, match="ledger"):
        ppdm.hide(LINES, SECRETS, min_support=0.1, previous=release)


@pytest.mark.parametrize("ids", ["md5(basket::varchar)::uuid", "(basket - 5100)::tinyint"])
def test_id_type_changes_when_it_cannot_store_new_ids(connection, ids):
    lines = connection.from_arrow(LINES.to_arrow()).filter("basket < 5200")
    released = ppdm.hide(lines.select(f"{ids} as basket, item"), SECRETS, **OPTIONS).data.pl()
    assert set(released["basket"].cast(int)) == set(range(1, 201))
