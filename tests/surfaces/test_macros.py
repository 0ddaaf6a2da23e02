"""The macros with a user's own tables, transactions and connections."""

import gc

import duckdb
import pytest

import ppdm_duck as ppdm

SETUP_SQL = """
create temp table lines as select range as basket, unnest(['a', 'b']) as item from range(5);
create temp table secrets as select ['a', 'b'] as itemset;
"""
HIDE_QUERY = "from ppdm_hide('lines', 'secrets', min_count := 3, margin := 0)"


def test_macros_see_transaction_and_create_no_table(connection):
    connection.execute(f"{SETUP_SQL}; begin; insert into lines values (9, 'a'), (9, 'b')")
    assert len(connection.sql(HIDE_QUERY).fetchall()) == 8
    assert connection.sql("select name from (show all tables)").fetchall() == [
        ("lines",),
        ("secrets",),
    ]


def test_edits_equal_rows_missing_from_release(connection):
    edits = HIDE_QUERY.replace("margin := 0", "margin := 0, result := 'edits'")
    deleted_rows = connection.execute(
        f"{SETUP_SQL}; from lines except {HIDE_QUERY} order by all"
    ).fetchall()
    assert connection.sql(f"select basket, item {edits}").fetchall() == deleted_rows


def test_register_supports_read_only_database_cursor_and_repetition(tmp_path):
    duckdb.connect(tmp_path / "shop.duckdb").execute(SETUP_SQL.replace("temp", "")).close()
    with duckdb.connect(tmp_path / "shop.duckdb", read_only=True) as connection:
        for client in (connection, connection, connection.cursor()):
            assert len(ppdm.register(client).sql(HIDE_QUERY).fetchall()) == 7


def test_macros_outlive_the_connection_that_registered_first(tmp_path):
    first, second = (ppdm.register(duckdb.connect(tmp_path / "shop.duckdb")) for _ in range(2))
    first.close()
    del first
    gc.collect()
    assert len(second.execute(SETUP_SQL + HIDE_QUERY).fetchall()) == 7
    second.close()


def test_arguments_accept_parameters_and_are_not_executed_as_sql(connection):
    connection.execute(SETUP_SQL)
    query = "from ppdm_itemsets(?, item := ?, min_support := ?)"
    assert len(connection.execute(query, ["lines", "ITEM", 0.5]).fetchall()) == 3
    for table, item in [
        ("lines'); drop table lines; --", "item"),
        ("lines", 'item" from secrets --'),
    ]:
        with pytest.raises(duckdb.Error):
            connection.execute(query, [table, item, 0.5])
    assert connection.table("lines").shape == (10, 2)


@pytest.mark.parametrize("item", ["item::letter", "[item::letter]"])
def test_enum_is_released_as_text(connection, item):
    connection.execute(f"{SETUP_SQL}; create type letter as enum ('b', 'a')")
    connection.execute(f"create table typed as select basket, {item} as item from lines")
    assert "ENUM" not in str(connection.sql(HIDE_QUERY.replace("'lines'", "'typed'")).types)
    mined = connection.sql(
        "select itemset from ppdm_itemsets('typed', min_count := 1, min_len := 2)"
    )
    assert mined.fetchall() == [(["a", "b"],)]


def test_failed_check_raises_even_if_query_reads_no_column(connection):
    connection.execute(f"{SETUP_SQL}; insert into secrets values (['a', 'z'])")
    with pytest.raises(duckdb.Error, match="not in the data"):
        connection.sql(f"select count(*) {HIDE_QUERY}").fetchall()
