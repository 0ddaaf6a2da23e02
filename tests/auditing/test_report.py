"""The report: its content, its recheck query, and its rendering in a browser."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from fractions import Fraction
from html.parser import HTMLParser

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.auditing.report import write_report
from tests.helpers import naive

# The secret is in 4 of 10 baskets, all of them in the north, and then in 2.
BASKETS = ["abc"] * 4 + ["ac"] * 2 + ["bc"] * 2 + ["c"] * 2
ORIGINAL = pl.DataFrame(
    [
        (basket, item, "north" if basket < 5 else "south", basket % 2)
        for basket, items in enumerate(BASKETS)
        for item in items
    ],
    ["basket", "item", "store", "month"],
    orient="row",
)
RELEASED = ORIGINAL.filter((pl.col("basket") > 1) | (pl.col("item") != "b"))
RELEASED_LINES = RELEASED.select("basket", "item")
SECRET = [["a", "b"]]
SPECIAL_ITEMS = [
    "<img id=injected src=x>",
    "</text></svg></pre><script>document.title='ran'</script>",
    '$x^$ {0} it\'s "so"; -- \\',
    "緑茶と和菓子の詰め合わせ" * 8,
    "two\r\nlines\x07",
]


@pytest.fixture
def create_report(tmp_path):
    def write_and_read(audit, **files):
        write_report(audit, tmp_path / "report.json", **files)
        return json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))

    return write_and_read


@pytest.fixture(scope="module")
def audit():
    return ppdm.audit(ORIGINAL, RELEASED, SECRET, min_count=3, max_lift=1, min_confidence=0.5)


def run_recheck(query, released):
    with duckdb.connect() as connection:
        connection.register("released", released)
        return connection.execute(query).fetchall()


def assert_recheck_matches_audit(query, audit, released):
    violations = [(tuple(secret), *rest) for secret, *rest in run_recheck(query, released)]
    failed = audit.failed_checks.drop("hidden").rows()
    assert set(violations) == {(tuple(map(str, secret)), *rest) for secret, *rest in failed}


def test_json_has_expected_counts(audit, create_report):
    report = create_report(audit)
    (secret,) = report["secrets"]
    (ratio_limit,) = secret["ceilings"]
    assert (report["format_version"], report["passed"]) == (1, True)
    assert (secret["count_before"], secret["count_after"], secret["threshold"]) == (4, 2, 3)
    assert (ratio_limit["measure"], ratio_limit["ratio"], ratio_limit["factors"]) == (
        "lift",
        1,
        [["a"], ["b"]],
    )
    assert (ratio_limit["before"], ratio_limit["after"]) == pytest.approx((40 / 36, 20 / 24))
    assert [grouping["columns"] for grouping in report["groupings"]] == [["store"], ["month"]]
    assert report["damage"]["dissimilarity"] == pytest.approx(2 / 22)
    assert report["damage"]["itemsets"]["innocent_count"] == 5
    assert report["damage"]["rules"] == audit.rule_damage._asdict()
    assert report["exposure"] == audit.exposures.to_dicts()
    assert "fewer than 3 baskets" in report["text"]["promise"][0]


def test_json_lists_failed_checks_and_unchecked_columns(create_report):
    released = RELEASED.drop("month").with_row_index("line")
    report = create_report(ppdm.audit(ORIGINAL, released, SECRET, min_count=3, min_group_count=1))
    assert not report["passed"]
    assert report["failed_checks"] == [
        {
            "secret": SECRET[0],
            "slice": "store = north",
            "measure": "support",
            "count": 2,
            "highest": 1,
        }
    ]
    assert report["unchecked"] == {"line": "varies within baskets"}


@pytest.mark.parametrize(
    ("constraints", "passes"),
    [
        ({"min_count": 3}, True),
        ({"min_count": 2}, False),
        ({"min_support": Fraction(21, 100)}, True),
        ({"min_support": 0.2}, False),
        ({"min_support": 0.3, "by": ["store", "month"], "min_group_count": 1}, False),
        ({"min_count": 4, "period": "month"}, False),
        ({"max_lift": Fraction(5, 6), "max_confidence": 0.5}, True),
        ({"max_lift": 0.8, "max_confidence": 0.4, "min_group_count": 1}, False),
        ({"disclosure": 0.5}, True),
        ({"disclosure": [0.25]}, False),
    ],
    ids=str,
)
def test_recheck_agrees_with_the_audit(constraints, passes, create_report):
    audit = ppdm.audit(ORIGINAL, RELEASED, SECRET, **constraints)
    assert audit.passed == passes
    assert_recheck_matches_audit(create_report(audit)["recheck_sql"], audit, RELEASED)


def test_recheck_of_a_typical_lift_passes_the_release_and_fails_the_original(create_report):
    lines = ppdm.demo_store(3000).select("order_id", "sku")
    secrets = [ppdm.Rule(["skim milk"], ["green paper", "tofu"])]
    options = {"basket": "order_id", "item": "sku", "max_lift": "typical", "block_inference": True}
    released = lines.filter((pl.col("sku") != "tofu") & (pl.col("sku") != "green paper"))
    query = create_report(ppdm.audit(lines, released, secrets, **options))["recheck_sql"]
    failed_audit = ppdm.audit(lines, lines, secrets, **options)
    assert not run_recheck(query, released)
    assert failed_audit.failed_checks.height == 2
    assert_recheck_matches_audit(query, failed_audit, lines)


def convert_to_lists(rows):
    return rows.group_by("basket", maintain_order=True).agg("item").drop("basket")


def convert_to_onehot(rows):
    return convert_to_lists(rows).select(
        **{item: pl.col("item").list.contains(item) for item in "abc"}
    )


def split_basket_id(rows):
    return rows.select("item", day=pl.col("basket") // 3, till=pl.col("basket") % 3)


@pytest.mark.parametrize(
    ("convert", "columns"),
    [
        (convert_to_lists, {}),
        (convert_to_onehot, {"layout": "onehot"}),
        (split_basket_id, {"basket": ["day", "till"]}),
    ],
)
def test_recheck_reads_every_layout(convert, columns, create_report):
    audit = ppdm.audit(convert(ORIGINAL), convert(RELEASED), SECRET, min_count=3, **columns)
    query = create_report(audit)["recheck_sql"]
    assert run_recheck(query, convert(RELEASED)) == []
    assert run_recheck(query, convert(ORIGINAL)) == [(SECRET[0], None, "support", 4, 2)]


def test_recheck_merges_item_variants_and_skips_empty_baskets(create_report):
    query = create_report(ppdm.audit(ORIGINAL, RELEASED_LINES, SECRET, min_support=0.25))[
        "recheck_sql"
    ]
    variants = pl.DataFrame({"basket": [0, 0], "item": ["\u00a0B\t", "b "]})
    emptied = RELEASED_LINES.with_columns(item=pl.when(pl.col("basket") < 8).then("item"))
    assert run_recheck(query, RELEASED_LINES) == []
    assert run_recheck(query, pl.concat([RELEASED_LINES, variants]))[0][3:] == (3, 2)
    assert run_recheck(query, emptied)[0][3:] == (2, 1)


def test_recheck_matches_numeric_items_of_another_type(create_report):
    original = RELEASED_LINES.with_columns(pl.col("item").replace_strict({"a": 1, "b": 2, "c": 3}))
    released = original.cast({"item": pl.Float64})
    query = create_report(ppdm.audit(original, released, [[1, 2]], min_count=2))["recheck_sql"]
    assert run_recheck(query, released) == [(["1", "2"], None, "support", 2, 1)]


def test_report_names_groups_that_cannot_be_rechecked(create_report):
    release = ppdm.hide(ORIGINAL, SECRET, min_count=3, by="store", method="iga")
    report = create_report(release.audit)
    assert run_recheck(report["recheck_sql"], release.data) == []
    assert 'cannot recheck the groups by "store"' in report["text"]["recheck"][0]
    assert report["hashes"]["release"]["content"]["columns"] == release.data.columns


def test_files_are_hashed_by_bytes_and_rows_regardless_of_order(audit, create_report, tmp_path):
    file = tmp_path / "orders.csv"
    ORIGINAL.write_csv(file)
    hashes = create_report(audit, original=[file])["hashes"]
    rows = (json.dumps(list(map(str, row)), separators=(",", ":")) for row in RELEASED.rows())
    digests = sorted(hashlib.sha256(row.encode()).hexdigest() for row in rows)
    assert hashes["original"]["files"][0]["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert hashes["release"]["content"] == {
        "columns": RELEASED.columns,
        "rows": 20,
        "sha256": hashlib.sha256("".join(digests).encode()).hexdigest(),
    }


def test_report_omits_only_sections_with_too_many_patterns(audit, create_report, monkeypatch):
    def raise_too_large(_):
        raise ppdm.TooLargeError

    for name in ("itemset_damage", "exposures"):
        monkeypatch.setattr(ppdm.Audit, name, property(raise_too_large))
    report = create_report(audit)
    assert (report["passed"], report["damage"]["itemsets"], report["exposure"]) == (
        True,
        None,
        None,
    )
    assert "too many patterns" in report["text"]["damage"][-1]


@pytest.mark.skipif(os.name != "posix", reason="Only POSIX has these modes.")
def test_report_is_readable_only_by_owner(audit, tmp_path):
    write_report(audit, tmp_path / "report.json")
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600]


def test_html_report_without_jinja2_names_the_extra(audit, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ppdm.OptionError, match=r"jinja2.*\[report\]"):
        write_report(audit, tmp_path / "report.html")


def test_write_report_rejects_invalid_path_without_overwriting(audit, tmp_path, monkeypatch):
    source = tmp_path / "orders.json"
    source.write_text("kept")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    expected_messages = {
        "orders.json": "also an input",
        "report.pdf": r"\.html, \.json",
        "missing/report.json": "does not exist",
        "report.html": r"pip install '\.\[report\]'",
    }
    for name, message in expected_messages.items():
        with pytest.raises(ppdm.OptionError, match=message):
            write_report(audit, tmp_path / name, original=[source])
    with pytest.raises(ppdm.OptionError, match=r"\.audit"):
        write_report(ORIGINAL, tmp_path / "report.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


class Document(HTMLParser):
    """The tags of a page, and the text inside each tag and id."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self._open_tags = set(), {}, []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open_tags.append((tag, f"#{dict(attributes).get('id')}"))

    def handle_endtag(self, tag):
        while self._open_tags.pop()[0] != tag:
            continue

    def handle_data(self, data):
        for name in {name for names in self._open_tags for name in names}:
            self.text[name] = self.text.get(name, "") + data


def load_in_browser(page, profile):
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        abort_test = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        abort_test("There is no chromium on PATH.")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [
        chromium,
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *["--no-sandbox"] * is_root,
        f"--user-data-dir={profile}",
        "--dump-dom",
        page.as_uri(),
    ]
    dumped = subprocess.run(command, capture_output=True, check=True, timeout=120)
    return Document(dumped.stdout.decode())


@pytest.mark.browser
def test_browser_shows_verdict_and_chart_and_escapes_markup(tmp_path):
    column = '<b>"shop" $1 {x}\'s'
    lines = pl.DataFrame(
        [
            (basket, item, SPECIAL_ITEMS[0])
            for basket in range(6)
            for item in [*SPECIAL_ITEMS, "tea"]
        ],
        ["basket", "item", column],
        orient="row",
    )
    secrets = [[item, "tea"] for item in SPECIAL_ITEMS]
    audit = ppdm.audit(lines, lines, secrets, min_count=2, max_lift=0.5, max_confidence=0.5)
    write_report(audit, tmp_path / "report.html")
    page = load_in_browser(tmp_path / "report.html", tmp_path / "profile")

    assert page.text["title"] == "Release audit: failed"
    assert page.text["h1"].startswith("FAILED: 0 of 5 hidden")
    for expected_text in (
        "Support count",
        "Lift",
        "Confidence",
        SPECIAL_ITEMS[0],
        "$x^$",
        "緑茶と和菓子",
    ):
        assert expected_text in page.text["svg"]
    assert SPECIAL_ITEMS[1] in page.text["table"]
    assert not page.tags & {"script", "img", "b", "link", "a"}
    assert_recheck_matches_audit(page.text["#recheck-sql"], audit, lines)


@pytest.mark.parametrize(("method", "hidden_by"), [("algo1b", "confidence"), ("cr2", "interval")])
def test_recheck_supports_hiding_by_confidence(method, hidden_by, create_report):
    rows, rule = naive.create_rows("ab*6 a*2 c*9"), [ppdm.Rule(["a"], ["b"])]
    release = ppdm.hide(rows, rule, min_count=2, min_confidence=0.6, method=method)
    report = create_report(release.audit)
    assert report["promise"]["hidden_by"] == hidden_by
    assert "confidence is under 60%" in report["text"]["promise"][1]
    assert run_recheck(report["recheck_sql"], release.data) == []
    stricter = ppdm.audit(
        rows, release.data, rule, min_count=2, min_confidence=0.2, hidden_by=hidden_by
    )
    assert not stricter.passed
    assert_recheck_matches_audit(create_report(stricter)["recheck_sql"], stricter, release.data)


def test_recheck_query_states_that_predicted_items_are_unchecked(create_report):
    release = ppdm.hide(
        naive.create_rows("ab*6 a*2"), [["b"]], min_count=2, min_confidence=0.6, method="dsr"
    )
    [(message,)] = run_recheck(create_report(release.audit)["recheck_sql"], release.data)
    assert "Only mining" in message
