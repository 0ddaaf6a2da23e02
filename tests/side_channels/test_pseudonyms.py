"""Pseudonymization of basket ids and kept columns."""

import hmac

import duckdb
import polars as pl
import pytest

import ppdm_duck as ppdm
from ppdm_duck.engine.steps import create_empty_relation
from ppdm_duck.side_channels.options import ColumnRewriteOptions
from ppdm_duck.side_channels.pseudonyms import pseudonymize_columns

KEY = "it's a kéy, long enough"
ROWS = pl.DataFrame(
    {
        "basket": [7, 7, 3, 3, 5],
        "item": ["a", "b", "a", "c", "c"],
        "customer": ["Zoë", "Zoë", None, None, ""],
    }
)
OPTIONS = {"min_count": 9, "method": "iga", "keep": ["customer"]}


def compute_pseudonyms(values, key=KEY):
    return [
        None
        if value is None
        else hmac.digest(key.encode(), str(value).encode(), "sha256").hex()[:32]
        for value in values
    ]


@pytest.fixture(autouse=True)
def set_key_variable(monkeypatch):
    monkeypatch.setenv("PPDM_KEY", KEY)


def test_pseudonyms_are_the_hmac_of_the_text_on_every_surface(any_kind):
    released = any_kind("hide", ROWS, [["a", "b"]], **OPTIONS, pseudonymize=["basket", "customer"])
    assert released.to_dict(as_series=False) == {
        "basket": compute_pseudonyms(ROWS["basket"]),
        "item": ROWS["item"].to_list(),
        "customer": compute_pseudonyms(ROWS["customer"]),
    }


@pytest.mark.parametrize("length", [16, 64, 65])
def test_key_option_of_any_length_overrides_environment(in_python, in_sql, length):
    key = "k" * length
    for surface in (in_python, in_sql):
        released = surface("hide", ROWS, [["a"]], min_count=9, pseudonymize=["basket"], key=key)
        assert released["basket"].to_list() == compute_pseudonyms(ROWS["basket"], key)


def test_float_id_has_same_pseudonym_as_integer(in_python):
    rows = ROWS.with_columns(customer=pl.col("basket").cast(pl.Float64))
    released = in_python("hide", rows, [["a"]], **OPTIONS, pseudonymize="customer")
    assert released["customer"].to_list() == compute_pseudonyms(ROWS["basket"])


def test_hashing_hides_the_gaps_in_row_ids_but_not_in_line_numbers(in_python):
    rows = pl.DataFrame({"basket": sorted([*range(30)] * 3), "item": ["a", "b", "c"] * 30})
    rows = rows.with_columns(id=pl.int_range(90), line=pl.int_range(90) % 3)
    options = {"min_count": 5, "method": "iga"}
    assert (
        in_python("hide", rows, [["a", "b"]], **options, keep="id", pseudonymize="id").height < 90
    )
    with pytest.raises(ppdm.DataError, match='"line" numbers the lines'):
        in_python("hide", rows, [["a", "b"]], **options, keep="line", pseudonymize="line")


def test_item_column_cannot_be_pseudonymized(surface):
    with pytest.raises(ppdm.PpdmError, match='pseudonymize names "item"'):
        surface("hide", ROWS, [["a"]], min_count=9, keep=["item"], pseudonymize=["item"])


@pytest.mark.parametrize("key", [None, "fifteen letters"])
def test_missing_or_short_key_error_explains_how_to_generate_one(surface, monkeypatch, key):
    monkeypatch.delenv("PPDM_KEY")
    if key is not None:
        monkeypatch.setenv("PPDM_KEY", key)
    with pytest.raises(ppdm.PpdmError, match=r"(?s)PPDM_KEY.*token_hex") as error:
        surface("hide", ROWS, [["a"]], **OPTIONS, pseudonymize=["customer"])
    assert "fifteen" not in str(error.value)


def test_repr_omits_the_key():
    step = pseudonymize_columns(create_empty_relation(id="bigint"), ["id"], "k" * 16)
    text = repr([ColumnRewriteOptions(pseudonymize="id", key="k" * 16), step])
    assert not any(fragment in text for fragment in ("kkkk", "5d5d", "3737"))


@pytest.mark.parametrize(
    "invalid_argument", ["keep := ['absent']", "renumber := ['absent']", "by := 3"]
)
def test_macro_errors_omit_the_key(connection, invalid_argument):
    connection.register("lines", ROWS.to_arrow())
    connection.execute("create table secrets as select ['a'] as itemset")
    connection.execute("set variable key = ?", ["k" * 16])
    with pytest.raises(duckdb.Error) as error:
        connection.execute(
            f"from ppdm_hide('lines', 'secrets', min_count := 9, {invalid_argument}, "
            "pseudonymize := ['basket'], key := getvariable('key'))"
        ).fetchall()
    assert not any(fragment in str(error.value) for fragment in ("kkkk", "5d5d", "3737"))
