"""Item identity in scripts, stored macros and live warehouses."""

from unicodedata import normalize

import duckdb
import polars as pl
import pytest
import sqlglot

import ppdm_duck as ppdm
from ppdm_duck.backends.dialects import transpile_sql
from ppdm_duck.publishing.stored_macros import compile_stored_macros
from tests.helpers import engines
from tests.helpers.naive import create_rows

# A secret's item, and a variant with the same normalized form.
VARIANTS = {
    "istanbul": "İSTANBUL",
    "weißbier": "WEISSBIER",
    "καφές": "ΚΑΦΈΣ",
    "tea": "tea\u202f",
    "rice": "rice\n",
    "café": normalize("NFD", "café"),
    "7": "7.0",
    "2.5": "2.50",
    "한글": normalize("NFD", "한글"),
}
SECRETS = [[item, "bread"] for item in VARIANTS]
ROWS = create_rows(
    [[item, "bread"] for pair in VARIANTS.items() for item in pair for _ in range(3)]
)


@pytest.mark.parametrize(
    "name",
    engines.mark_server_engines(
        "postgres", "spark", "duckdb-script", "postgres-script", "spark-script"
    ),
)
def test_audit_counts_every_variant(request, name):
    call = engines.create_engine_call(request, name)
    verdicts = call("audit", ROWS, ROWS, SECRETS, min_count=4)
    assert verdicts["hidden", "count_after"].rows() == [(False, 6)] * len(SECRETS)


@pytest.mark.parametrize("name", engines.mark_server_engines("duckdb-script", "postgres-script"))
def test_script_hides_every_variant(request, name):
    call = engines.create_engine_call(request, name)
    released = call("hide", ROWS, [[item] for item in VARIANTS], min_count=1, method="iga")
    assert set(released["item"]) == {"bread"}


def test_stored_macros_count_every_variant():
    with duckdb.connect() as connection:
        connection.execute(compile_stored_macros())
        connection.from_arrow(ROWS.to_arrow()).create("lines")
        connection.execute("create table secrets as select unnest(?) as itemset", [SECRETS])
        audit = "select count_after from ppdm_audit('lines', 'lines', 'secrets', min_count := 4)"
        assert connection.sql(audit).fetchall() == [(6,)] * len(SECRETS)


@pytest.mark.parametrize("dialect", engines.mark_server_engines("postgres", "spark"))
def test_engine_normalizes_each_character_like_python(request, dialect):
    from ppdm_duck.counting.baskets import build_normalized_item_sql

    # Latin, Greek, Cyrillic, Armenian and ligatures, which all supported Unicode versions have.
    codes = [*range(0xA1, 0x250), *range(0x370, 0x590), *range(0x1E00, 0x2000)]
    codes += range(0xFB00, 0xFB18)
    texts = {normalize(form, f"x{chr(code)}") for code in codes for form in ("NFC", "NFD")}
    engine = engines.create_engine(request, dialect)
    with engines.create_temporary_tables(engine, [pl.DataFrame({"item": sorted(texts)})]):
        query = transpile_sql(
            f'select item, {build_normalized_item_sql("item").text} as t from "Order Lines"',
            dialect,
        )
        if dialect == "postgres":
            normalized_items = engine.execute(query)
        else:
            normalized_items = engine.convert_to_polars(engine.session.sql(query))

    def normalize_item(text):
        casefolded = (
            normalize("NFC", text).casefold().replace("\u0131", "i").replace("i\u0307", "i")
        )
        return normalize("NFC", casefolded)

    assert dict(normalized_items.rows()) == {text: normalize_item(text) for text in texts}


def run_audit_without_nfc(run, items):
    """Run an audit in DuckDB, compiled for a dialect that gets no NFC function."""
    flags = ["--table=orders", "--released=orders", "--secret=café, bread", "--min-count=2"]
    script = engines.compile_script(run, "audit", "--dialect=risingwave", "--into=result", *flags)
    engine = engines.DuckDb(duckdb.connect())
    engine.create_table("orders", create_rows([[item, "bread"] for item in items]))
    statements = sqlglot.transpile(script, read="risingwave", write="duckdb")
    engine.run_script(";".join(["begin", *statements, "commit"]))
    return engine.pop_table("result")


def test_script_rejects_item_that_its_engine_cannot_normalize(run):
    with pytest.raises(ppdm.DataError, match="cannot normalize the item"):
        run_audit_without_nfc(run, ["café", normalize("NFD", "CAFÉ")])


def test_script_accepts_unnormalized_item_that_cannot_match_a_secret(run):
    verdicts = run_audit_without_nfc(run, ["café", "CAFÉ", normalize("NFD", "jalapeño")])
    assert verdicts["count_after"].to_list() == [2]
