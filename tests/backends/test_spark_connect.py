"""Jobs over Spark Connect, against a server that the tests start."""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import engines, naive
from tests.helpers.naive import count_support, create_random_baskets, create_rows, group_into_sets
from tests.helpers.spark import build_settings

pytestmark = pytest.mark.server

SECRETS = [["a", "b"]]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    directory = tmp_path_factory.mktemp("spark-connect")
    settings = json.dumps(build_settings(directory))
    pytest.importorskip("grpc")
    from pyspark.sql.connect.session import SparkSession

    token = secrets.token_hex()
    environment = os.environ | {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_CONNECT_AUTHENTICATE_TOKEN": token,
    }
    command = [sys.executable, Path(__file__).with_name("connect_server.py"), settings]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, cwd=directory, env=environment, **pipes) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            port = next(int(line[5:]) for line in server.stdout if line.startswith("port="))
            # The classic builder sets this permanently, which would break later classic sessions.
            patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
            # The token goes as a header, as the `token` parameter turns on TLS for this address.
            url = f"sc://127.0.0.1:{port}/;authorization=Bearer%20{token}"
            session = SparkSession.builder.remote(url).create()
            session.client.set_retry_policies([])  # A dead server fails a test at once.
            yield engines.Spark(session)
            session.stop()
        finally:
            server.communicate()


@pytest.mark.parametrize("method", ["search", "swa"])
def test_hide_returns_a_release_with_its_audit(engine, method):
    rows = create_rows("abc*20 ac*10 bd*10").with_columns(store=pl.col("basket") % 2)
    options = {"min_count": 12, "method": method, "keep": "store", "min_confidence": 0.5}
    with engines.create_temporary_tables(engine, [rows]) as [frame]:
        release = ppdm.hide(frame, SECRETS, **options)
        released = engine.convert_to_polars(release.data)
        assert count_support(group_into_sets(released), "ab") < 12
        expected = ppdm.hide(rows, SECRETS, **options)
        assert sorted(released.rows()) == sorted(expected.data.rows())
        assert engine.convert_to_polars(release.edits).rows() == expected.edits.rows()
        assert release.audit.passed
        assert engine.convert_to_polars(release.audit.lost).rows() == expected.audit.lost.rows()


def test_audit_fails_an_unedited_release(engine):
    rows = create_rows("ab*9 c")
    verdicts = engines.create_live_call(engine)("audit", rows, rows, SECRETS, min_count=5)
    assert verdicts["hidden", "count_after"].rows() == [(False, 9)]


def test_mining_agrees_with_brute_force(engine):
    baskets = create_random_baskets(7, basket_count=50)
    itemsets = engines.create_live_call(engine)("itemsets", create_rows(baskets), min_count=5)
    assert naive.read_itemset_counts(itemsets) == naive.mine_itemsets(baskets, 5)


@pytest.mark.parametrize("function", ["itemsets", "rules"])
def test_an_empty_result_has_its_schema(engine, function):
    rows = create_rows("ab c")
    result = engines.create_live_call(engine)(function, rows, min_count=2)
    assert result.is_empty()
    assert result.schema == getattr(ppdm, function)(rows, min_count=2).schema
