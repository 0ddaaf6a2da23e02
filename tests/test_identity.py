"""All variants of an item count as one item, on every interface."""

import json
import unicodedata
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers.naive import create_rows

VARIANT_PAIRS = [
    ("καφές", "ΚΑΦΈΣ"),
    ("weißbier", "WEISSBIER"),
    ("tea", "tea\u202f"),
    ("caf\u00e9", "cafe\u0301"),
    ("istanbul", "İSTANBUL"),
    ("k\u0131rm\u0131z\u0131", "KIRMIZI"),
    ("waffle", "wa\ufb04e"),
    ("tea", "\ufefftea\u2003"),
    ("7", "7.0"),
    ("2024-01-05 10:00:00.5", "2024-01-05T10:00:00.500"),
]


def create_variant_rows(item, variant):
    """Return 12 baskets with milk and `item` or `variant`, and 8 others."""
    return create_rows([["milk", item]] * 4 + [["milk", variant]] * 8 + [["jam", "oats"]] * 8)


def count_baskets_with_both(rows):
    return rows.filter(~pl.col("item").is_in(["jam", "oats"]))["basket"].is_duplicated().sum() // 2


@pytest.mark.parametrize(("item", "variant"), VARIANT_PAIRS)
def test_hide_counts_every_variant(surface, item, variant):
    released = surface("hide", create_variant_rows(item, variant), [["milk", item]], min_count=5)
    assert count_baskets_with_both(released) < 5


@pytest.mark.parametrize(("item", "variant"), VARIANT_PAIRS)
def test_audit_and_its_recheck_query_count_every_variant(item, variant, tmp_path):
    released = create_variant_rows(item, variant)
    audit = ppdm.audit(released, released, [["milk", item]], min_count=5)
    assert (audit.passed, audit.secrets["count_after"].item()) == (False, 12)
    ppdm.write_report(audit, tmp_path / "report.json")
    query = json.loads((tmp_path / "report.json").read_bytes())["recheck_sql"]
    with duckdb.connect() as connection:
        connection.register("released", released)
        assert connection.sql(query).pl()["count"].to_list() == [12]


@pytest.mark.parametrize(("item", "variant"), VARIANT_PAIRS)
def test_expressions_match_every_variant(item, variant):
    lists = pl.DataFrame({"items": [["milk", variant], ["milk"]]})
    items = pl.col("items").ppdm
    result = lists.select(degree=items.degree([["milk", item]]), remaining=items.drop([item]))
    assert result.rows() == [(1, ["milk"]), (0, ["milk"])]


@pytest.mark.parametrize(("item", "variant"), VARIANT_PAIRS)
def test_protect_keeps_every_variant(item, variant):
    rows = create_variant_rows(item, variant)
    release = ppdm.hide(rows, [["milk", variant]], min_count=2, protect=[item])
    assert (set(release.edits["item"]), release.edits.height > 10) == ({"milk"}, True)


def test_sql_and_polars_normalize_every_character_as_python_does():
    from ppdm_duck.identity import build_normalization_sql, normalize_text

    def normalize(text):
        folded = unicodedata.normalize("NFC", text).casefold().lower()
        return unicodedata.normalize("NFC", folded.replace("\u0131", "i").replace("i\u0307", "i"))

    # Libraries follow different Unicode versions, so only characters that all of them know count.
    category = unicodedata.ucd_3_2_0.category
    characters = [c for c in map(chr, range(1, 0x11000)) if category(c) not in ("Cn", "Co", "Cs")]
    forms = (str, str.upper, lambda text: unicodedata.normalize("NFD", text))
    texts = sorted({f"a{form(character)}a" for character in characters for form in forms})
    texts = [text for text in texts if not set(text) & set("\ua7cb\ua7dc")]
    frame, expected = pl.DataFrame({"text": texts}), list(map(normalize, texts))
    assert frame.select(normalize_text(pl.col("text")))["text"].to_list() == expected
    with duckdb.connect() as connection:
        result = connection.sql(f"select {build_normalization_sql('text')} from frame").pl()
    assert result.to_series().to_list() == expected


def test_all_outer_whitespace_is_ignored():
    spaces = [character for character in map(chr, range(0x3001)) if character.isspace()]
    rows = create_rows([["milk", f"{space}tea{space}"] for space in spaces] + [["tea"]])
    audit = ppdm.audit(rows, rows, [["milk", "tea"]], min_count=2)
    assert audit.secrets["count_before"].item() == len(spaces)


START = datetime(2024, 1, 5, 10, 0, 0)


@pytest.mark.parametrize(
    "items",
    [
        [START + timedelta(milliseconds=500), START],
        [time(10, 0, 0, 500_000), time(10, 0, 0)],
        [START.replace(tzinfo=UTC, microsecond=500_000), START.replace(tzinfo=UTC)],
        [START.replace(tzinfo=ZoneInfo("Asia/Tokyo"), minute=minute) for minute in (1, 2)],
        [Decimal("7.50"), Decimal("7.00")],
        [1e20, 1e-7],
    ],
    ids=["datetime", "time", "utc", "zoned", "decimal", "exponent"],
)
@pytest.mark.parametrize("protected_index", [0, 1])
def test_protect_keeps_the_identity_of_typed_values(items, protected_index):
    rows = pl.DataFrame({"basket": [n // 2 for n in range(40)], "item": pl.Series(items * 20)})
    protected = items[protected_index]
    release = ppdm.hide(rows, [items], min_count=5, protect=[protected])
    assert release.data["item"].to_list().count(protected) == 20
    assert release.data.height < 25
