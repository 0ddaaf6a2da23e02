"""Values are counted as their column compares them, whatever the session's settings."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.helpers import engines

INSENSITIVE_COLLATIONS = {
    "postgres": "insensitive",
    "spark": "unicode_ci_ai",
    "duckdb": "nocase.noaccent",
}
# 00:30 UTC on the day that Berlin's clocks go back: it and 01:30 UTC are both 02:30 there.
AMBIGUOUS_EPOCH = 1729989000
LIVE_ENGINES = ["postgres", "spark"]
FAST_ENGINES = [*LIVE_ENGINES, "postgres-script", "duckdb-script"]
ALL_ENGINES = [*FAST_ENGINES, "spark-script"]  # A script for Spark writes a table at each step.


@dataclass
class Database:
    """An engine whose table `orders` is defined in its own SQL, and jobs on that table."""

    engine: engines.Engine
    run: Callable
    is_script: bool

    @property
    def dialect(self):
        return self.engine.dialect

    def run_sql(self, statement):
        if self.dialect == "postgres":
            return self.engine.execute(statement)
        if self.dialect == "spark":
            return self.engine.convert_to_polars(self.engine.session.sql(statement))
        result = self.engine.connection.sql(statement)
        return None if result is None else result.pl()

    def add_collation(self, column):
        if self.dialect == "spark":
            return f"cast({column} as string collate {INSENSITIVE_COLLATIONS['spark']})"
        return f"{column} collate {INSENSITIVE_COLLATIONS[self.dialect]}"

    def to_timestamp(self, epoch):
        return f"{'timestamp_seconds' if self.dialect == 'spark' else 'to_timestamp'}({epoch})"

    def create_orders(self, lines, basket="basket", item="item", store="store"):
        values = ", ".join(str((*line, "")[:3]) for line in lines)
        self.run_sql(
            f"create table orders as select {basket} as basket, {item} as item, {store} as store "
            f"from (values {values}) as lines(basket, item, store)"
        )

    def open_orders(self):
        if self.dialect == "spark":
            return self.engine.session.table("orders")
        return ppdm.PostgresTable(self.engine.url, "orders")

    def run_job(self, job, secrets, *flags, **options):
        flags += tuple(f"--secret={', '.join(secret)}" for secret in secrets)
        flags += tuple(f"--{name.replace('_', '-')}={value}" for name, value in options.items())
        arguments = [job, f"--dialect={self.dialect}", "--table=orders", *flags]
        self.engine.run_script(engines.compile_script(self.run, *arguments))

    def run_hide(self, secrets, **options):
        """Create the table `shared`."""
        if self.is_script:
            self.run_job("hide", secrets, "--into=shared", **options)
        elif self.dialect == "spark":
            release = ppdm.hide(self.open_orders(), secrets, method="swa", **options)
            release.data.write.saveAsTable("shared")
        else:
            assert ppdm.hide(self.open_orders(), secrets, into="shared", **options).audit.passed

    def run_audit(self, secrets, **options):
        """Return `hidden` and `count_after` of each secret, with `orders` as its own release."""
        if self.is_script:
            self.run_job("audit", secrets, "--released=orders", "--into=result", **options)
            verdicts = self.engine.pop_table("result")
        else:
            orders = self.open_orders()
            verdicts = self.engine.convert_to_polars(
                ppdm.audit(orders, orders, secrets, **options).secrets
            )
        return verdicts["hidden", "count_after"].rows()

    def count_pairs(self, first_item, second_item):
        """Count a pair in `shared` as a recipient would, by a join in the engine."""
        return self.run_sql(
            "select count(distinct one.basket) as baskets from shared as one join shared as other "
            f"on one.basket = other.basket where one.item = '{first_item}' "
            f"and other.item = '{second_item}'"
        ).item()


@pytest.fixture
def warehouse(request, run, monkeypatch):
    """The parameter names the engine. Its session's time zone is Berlin's."""
    kind, _, is_script = request.param.partition("-")
    database = Database(engines.create_engine(request, kind), run, bool(is_script))
    if kind == "postgres":
        monkeypatch.setenv("PGTZ", "Europe/Berlin")
        database.run_sql(
            "create collation insensitive "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    elif kind == "duckdb":
        database.run_sql("set timezone = 'Europe/Berlin'")
    else:
        database.engine.session.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    yield database
    if kind == "spark":
        database.engine.session.conf.unset("spark.sql.session.timeZone")
        for table in ("orders", "shared"):
            database.engine.session.sql(f"drop table if exists {table}")


def parametrize_engines(*names):
    return pytest.mark.parametrize("warehouse", engines.mark_server_engines(*names), indirect=True)


@parametrize_engines(*ALL_ENGINES)
def test_hide_respects_column_collation(warehouse):
    variants = ["crème", "creme", "CRÊME"] * 6
    lines = [(f"é{index}", item) for index, item in enumerate(variants)]
    lines += [(f"E{index}", item) for index in range(len(variants)) for item in ("tart", "fork")]
    warehouse.create_orders(
        lines, warehouse.add_collation("basket"), warehouse.add_collation("item")
    )
    warehouse.run_hide([["crème", "tart"]], min_count=5, margin=0)
    assert warehouse.count_pairs("crème", "tart") == 4


@parametrize_engines(*FAST_ENGINES)
def test_secret_matches_item_that_is_equal_only_under_the_collation(warehouse):
    lines = [(index, item) for index in range(6) for item in ("creme", "tart")]
    warehouse.create_orders(lines, item=warehouse.add_collation("item"))
    assert warehouse.run_audit([["crème", "tart"]], min_count=5, missing="ignore") == [(False, 6)]


@parametrize_engines("postgres", "postgres-script")
def test_two_variants_of_one_collated_item_raise_data_error(warehouse):
    lines = [(1, "crème"), (1, "tart"), (2, "creme"), (2, "pie")]
    warehouse.create_orders(lines, item=warehouse.add_collation("item"))
    with pytest.raises(ppdm.DataError, match="Use one spelling"):
        warehouse.run_audit([["crème", "tart"], ["creme", "pie"]], min_count=2)


@parametrize_engines(*LIVE_ENGINES)
def test_itemsets_and_support_respect_column_collation(warehouse):
    lines = [("x", "a"), ("X", "A"), ("y", "á"), ("z", "b")]
    warehouse.create_orders(
        lines, warehouse.add_collation("basket"), warehouse.add_collation("item")
    )
    orders, convert_to_polars = warehouse.open_orders(), warehouse.engine.convert_to_polars
    assert convert_to_polars(ppdm.itemsets(orders, min_count=2)).rows() == [(["A"], 2, 2 / 3)]
    assert convert_to_polars(ppdm.support(orders, [["à"]])).rows() == [(["à"], 2, 2 / 3)]


@parametrize_engines("postgres", "postgres-script")
def test_grouping_respects_column_collation(warehouse):
    stores = ["Nord", "NORD", "nörd"] * 2
    lines = [(index, item, store) for index, store in enumerate(stores) for item in "ab"]
    lines += [(index, "c", "Süd") for index in range(10, 60)]
    warehouse.create_orders(lines, store=warehouse.add_collation("store"))
    assert warehouse.run_audit([["a", "b"]], min_support=0.5, by="store") == [(False, 6)]


@parametrize_engines("postgres")
def test_release_keeps_groups_when_a_basket_id_variant_is_deleted(warehouse):
    lines = [(f"A{index}", "a", "north") for index in range(8)]
    lines += [(f"a{index}", "b", "north") for index in range(8)]
    warehouse.create_orders(lines, basket=warehouse.add_collation("basket"))
    options = {"min_count": 1, "by": "store", "min_group_count": 1}
    release = ppdm.hide(warehouse.open_orders(), [["a"]], into="shared", **options)
    assert "store is null" not in release.audit.checks["slice"].to_list()
    assert warehouse.count_pairs("b", "b") == 8


@parametrize_engines("postgres")
def test_collated_basket_ids_stay_in_the_warehouse(warehouse, monkeypatch):
    from ppdm_duck.backends.postgres import PostgresWarehouse

    lines = [("id-1", "a"), ("ID-1", "b"), ("id-2", "a"), ("ID-2", "b")]
    warehouse.create_orders(lines, basket=warehouse.add_collation("basket"))
    fetch, fetched = PostgresWarehouse.fetch_frame, []

    def record_fetch(*arguments):
        fetched.append(fetch(*arguments))
        return fetched[-1]

    monkeypatch.setattr(PostgresWarehouse, "fetch_frame", record_fetch)
    assert ppdm.support(warehouse.open_orders(), [["a", "b"]])["count"].item() == 2
    assert "id-" not in str([rows.rows() for rows in fetched]).lower()


@parametrize_engines("postgres", "postgres-script")
@pytest.mark.parametrize(
    "lines",
    [
        [("1", "1"), ("1.0", "2"), ("2", "1"), ("2.0", "2")],
        [(1, "1"), (1, "2"), (2, "1.0"), (2, "2.0")],
    ],
)
def test_equal_numerics_are_one_value(warehouse, lines):
    warehouse.create_orders(lines, "basket::numeric", "item::numeric")
    assert warehouse.run_audit([["1", "2"]], min_count=2) == [(False, 2)]


@parametrize_engines(*ALL_ENGINES)
def test_basket_ids_across_a_clock_change_are_distinct(warehouse):
    lines = [(AMBIGUOUS_EPOCH + offset, item) for offset in (0, 3600) for item in "ab"]
    warehouse.create_orders(lines, basket=warehouse.to_timestamp("basket"))
    assert warehouse.run_audit([["a", "b"]], min_count=2) == [(False, 2)]


@parametrize_engines(*FAST_ENGINES)
def test_timestamp_items_are_formatted_in_utc(warehouse):
    lines = [(1, AMBIGUOUS_EPOCH), (2, AMBIGUOUS_EPOCH + 3600), (3, AMBIGUOUS_EPOCH + 3600)]
    warehouse.create_orders(lines, item=warehouse.to_timestamp("item"))
    secrets = [["2024-10-27 00:30:00+00"], ["2024-10-27 01:30:00+00"]]
    assert warehouse.run_audit(secrets, min_count=2) == [(True, 1), (False, 2)]


@parametrize_engines("spark")
def test_periods_across_a_clock_change_are_distinct(warehouse):
    lines = [(index, item, AMBIGUOUS_EPOCH) for index in range(6) for item in "ab"]
    lines += [(index, "c", AMBIGUOUS_EPOCH + 3600) for index in range(10, 40)]
    warehouse.create_orders(lines, store=warehouse.to_timestamp("store"))
    assert warehouse.run_audit([["a", "b"]], min_support=0.5, period="store") == [(False, 6)]


@parametrize_engines("spark")
def test_local_timestamps_in_a_skipped_hour_keep_their_value(warehouse):
    times = ["2024-03-31 02:30:00", "2024-03-31 03:30:00"]
    warehouse.create_orders(enumerate(times), item="cast(item as timestamp_ntz)")
    itemsets = warehouse.engine.convert_to_polars(
        ppdm.itemsets(warehouse.open_orders(), min_count=1)
    )
    assert sorted(str(item) for [item] in itemsets["itemset"]) == times


@parametrize_engines("postgres", "postgres-script")
def test_float_ids_are_distinct_regardless_of_extra_float_digits(warehouse, monkeypatch):
    lines = [(basket, item) for basket in ("1.0001", "1.0002") for item in "ab"]
    warehouse.create_orders(lines, basket="basket::float8")
    monkeypatch.setenv("PGOPTIONS", "-c extra_float_digits=-13")
    assert warehouse.run_audit([["a", "b"]], min_count=2) == [(False, 2)]


@parametrize_engines("postgres")
def test_edits_do_not_depend_on_the_time_zone(warehouse, monkeypatch):
    lines = [(AMBIGUOUS_EPOCH + index, item) for index in range(30) for item in "ab"]
    warehouse.create_orders(lines, basket=warehouse.to_timestamp("basket"))
    orders, edits = warehouse.open_orders(), []
    for index, zone in enumerate(["Asia/Tokyo", "America/Lima"]):
        monkeypatch.setenv("PGTZ", zone)
        edits.append(ppdm.hide(orders, [["a", "b"]], min_count=15, into=f"shared_{index}").edits)
    assert edits[0].schema["basket"] == pl.String
    assert edits[0].equals(edits[1])
