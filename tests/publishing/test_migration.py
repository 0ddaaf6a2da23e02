"""Ledgers that released versions wrote. Each file was made by the version in its name, from
`create_source(1)` and the options of its scenario. Never write them again."""

import io
import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.publishing.helpers import create_orders

LEDGER_DIRECTORY = Path(__file__).with_name("ledgers")
GERMAN_ITEMS = {"a": "Weißbier", "b": "Brezel"}


def create_plain_source(*days):
    return create_orders(*days, baskets_per_day=12)


def create_time_source(*days):
    nanoseconds = (pl.col("basket") % 1000) * 10**9 + pl.col("day") * 250_000_000
    return create_orders(*days).with_columns(basket=nanoseconds.cast(pl.Time))


def create_float_source(*days):
    codes = {item: float(code) for code, item in enumerate("abcdef")}
    return create_orders(*days).with_columns(pl.col("item").replace_strict(codes))


def create_german_source(*days):
    return create_orders(*days).with_columns(pl.col("item").replace(GERMAN_ITEMS))


TYPICAL_LIFT = {"max_lift": "typical", "min_support": 0.02}
# The source, the secret and the options of each.
SCENARIOS = {
    "plain": (create_plain_source, ["a", "b"], {"min_support": 0.2, "keep": ["store", "day"]}),
    "time-ids": (create_time_source, ["a", "b"], {"min_support": 0.2}),
    "float-items": (create_float_source, [0, 1], TYPICAL_LIFT),
    "german-items": (create_german_source, list(GERMAN_ITEMS.values()), TYPICAL_LIFT),
}


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_ledger_continues_with_its_published_baskets_unchanged(version, scenario, tmp_path):
    create_source, _, options = SCENARIOS[scenario]
    path = shutil.copy(LEDGER_DIRECTORY / f"{version}-{scenario}.ledger", tmp_path)
    with ZipFile(path) as archive:
        header = json.loads(archive.read("ledger.json"))
        published = pl.read_parquet(io.BytesIO(archive.read("shared.parquet")))
    assert header["version"] == 1

    for days in [(1, 2), (1, 2, 3)]:
        source = create_source(*days)
        release = ppdm.hide(source, [], ledger=path, **options)
        assert release.data.head(published.height).equals(published)
        assert release.data["basket"].n_unique() == source["basket"].n_unique()
        assert (release.changed.height, release.audit.passed) == (0, True)
    assert list(ppdm.Ledger.load(path).bands.values()) == list(header["bands"].values())

    corrected = source.with_columns(source["item"].scatter(0, source["item"].max()))
    assert ppdm.hide(corrected, [], ledger=path, **options).changed.height == 1


@pytest.mark.parametrize("grouping", [{}, {"by": "store"}], ids=["unused", "grouping"])
def test_only_the_first_run_after_migration_may_omit_kept_columns(grouping, tmp_path):
    path = shutil.copy(LEDGER_DIRECTORY / "0.2.0-plain.ledger", tmp_path)
    published = ppdm.Ledger.load(path).shared
    options = {"ledger": path, "min_support": 0.3, **grouping}

    release = ppdm.hide(create_plain_source(1, 2), [], keep=["day"], **options)

    assert release.data.head(published.height).equals(published.drop("store"))
    assert release.changed.is_empty()
    assert ppdm.hide(create_plain_source(1, 2, 3), [], keep=["day"], **options).audit.passed
    with pytest.raises(ppdm.LedgerError, match="made with keep"):
        ppdm.hide(create_plain_source(1, 2, 3), [], **options)
