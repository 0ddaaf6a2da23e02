"""Releases that continue a ledger."""

from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ppdm_duck as ppdm
from tests.helpers.naive import create_rows
from tests.publishing.helpers import (
    compute_support,
    create_orders,
    find_differing_items,
    get_items_by_basket,
    hide_with_defaults,
)


@pytest.fixture(scope="module")
def first_release():
    return hide_with_defaults(create_orders(1))


def test_two_releases_reveal_secret_unless_second_continues_first(first_release):
    independent, incremental = (
        hide_with_defaults(create_orders(1, 2)),
        hide_with_defaults(create_orders(1, 2), previous=first_release),
    )
    assert find_differing_items(first_release.data, independent.data) == {"a", "b"}
    assert find_differing_items(first_release.data, incremental.data) == set()
    assert compute_support(incremental.data) < 0.2
    assert incremental.audit.secrets["count_after"].item() == round(
        compute_support(incremental.data) * 120
    )
    assert (incremental.audit.passed, incremental.changed.height) == (True, 0)
    assert set(incremental.edits["basket"]) <= set(create_orders(2)["basket"])
    assert incremental.ledger.seed == first_release.ledger.seed


def test_rolling_window_stays_hidden_per_day_per_store_and_in_union():
    release, union = None, create_orders(1).clear().drop("day")
    for days in [(1, 2), (2, 3), (3, 4), (1, 4)]:
        release = hide_with_defaults(
            create_orders(*days), keep="store", period="day", previous=release
        )
        assert find_differing_items(union, release.data) == set()
        assert (
            get_items_by_basket(release.data).keys()
            == get_items_by_basket(create_orders(*days)).keys()
        )
        union = pl.concat([union, release.data]).unique()
        for rows in (release.data, union):
            dated = rows.with_columns(day=pl.col("basket") // 1000)
            parts = [part for by in ("store", "day") for part in dated.partition_by(by)]
            assert max(map(compute_support, [rows, *parts])) < 0.2
        assert release.audit.passed


def test_typical_lift_is_computed_once():
    store, release, bands = ppdm.demo_store(), None, []
    options = {"basket": "order_id", "item": "sku", "max_lift": "typical"}
    for weeks in [(0, 1), (1, 2), (2, 3)]:
        window = store.filter((pl.col("order_id") % 4).is_in(weeks))
        release = ppdm.hide(window, [["skim milk", "green paper"]], **options, previous=release)
        [verdict] = release.audit.secrets.to_dicts()
        assert (verdict["hidden"], verdict["lift_after"] < verdict["lift_before"]) == (True, True)
        bands.append(release.ledger.bands)
    assert bands[0] == bands[1] == bands[2] != {}


def test_same_source_gives_same_release(first_release):
    next_release = hide_with_defaults(create_orders(1), previous=first_release.ledger)
    assert_frame_equal(next_release.data, first_release.data)
    assert next_release.edits.is_empty()


def test_rows_keep_source_order(first_release):
    source = create_orders(1, 2).sample(fraction=1, shuffle=True, seed=0)
    released = hide_with_defaults(source, previous=first_release).data
    expected = source.join(released, ["basket", "item"], "semi", maintain_order="left")
    assert_frame_equal(released, expected["basket", "item"])


def test_changed_basket_is_reported_and_released_as_first_published(first_release):
    source = create_orders(1).with_columns(
        item=pl.when(basket=1007).then(pl.col("item") + "2").otherwise("item")
    )
    next_release = hide_with_defaults(source, previous=first_release)
    assert next_release.changed.to_dicts() == [{"basket": 1007}]
    assert_frame_equal(next_release.data, first_release.data)
    assert hide_with_defaults(source, previous=next_release).changed.height == 1


def test_ledger_retains_emptied_baskets_and_secrets_with_absent_items():
    first_release = ppdm.hide(create_rows("a b b"), [["a"]], min_count=1)
    next_release = ppdm.hide(create_rows("c b b ab"), [["a"]], min_count=1, previous=first_release)
    assert get_items_by_basket(next_release.data) == {"1": {"b"}, "2": {"b"}, "3": {"b"}}
    assert next_release.changed["basket"].to_list() == [0]
    later = ppdm.hide(create_rows("a b b").slice(1), [["a"]], min_count=1, previous=first_release)
    assert later.audit.passed


def test_ledger_retains_pairs_added_by_block_inference():
    source = pl.concat(
        [create_orders(1, 2), create_orders(1, 2).with_columns(item=pl.lit("z")).unique()]
    )
    first_release = hide_with_defaults(
        source.filter(day=1), [["a", "b", "z"]], block_inference=True
    )
    next_release = hide_with_defaults(source, [], previous=first_release)
    assert next_release.audit.secrets["secret"].to_list() == [["a", "b", "z"], ["a", "b"]]
    assert compute_support(next_release.data) < 0.2


def test_new_secret_is_added_to_ledger_and_its_items_are_validated(first_release):
    source = pl.concat([create_orders(1)["basket", "item"], create_rows("xy*30")])
    next_release = hide_with_defaults(
        source, [ppdm.Rule(["x"], ["y"]), ["b", "a"]], previous=first_release
    )
    assert next_release.ledger.secrets["itemset"].to_list() == [["a", "b"], ["x", "y"]]
    assert compute_support(next_release.data.filter(pl.col("basket") < 30), {"x", "y"}) < 0.2
    for invalid_options in ({"secrets": [["x", "typo"]]}, {"protect": ["typo"]}):
        with pytest.raises(ppdm.SecretError, match="typo"):
            hide_with_defaults(source, previous=first_release, **invalid_options)


@pytest.mark.parametrize("stricter_options", [{"min_support": 0.02}, {"secrets": [["c"]]}])
def test_published_baskets_that_violate_new_limits_fail_the_run(
    first_release, stricter_options, tmp_path
):
    first_release.ledger.save(path := tmp_path / "ledger")
    before = path.read_bytes()
    with pytest.raises(ppdm.RecountError, match="published before"):
        hide_with_defaults(
            pl.concat([create_orders(1), create_orders(2, baskets_per_day=5)]),
            ledger=path,
            **stricter_options,
        )
    assert path.read_bytes() == before


@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "csv")])
def test_basket_is_identical_in_csv_and_parquet(tmp_path, formats):
    release = None
    for days, file_format in zip([(1,), (1, 2)], formats, strict=True):
        rows = create_orders(*days).with_columns(
            pl.col("item").replace_strict(dict(zip("abcdef", range(6), strict=True))),
            price=pl.lit("2.50").cast(pl.Decimal(5, 2)),
            at=datetime(2024, 1, 2, 3, 4),
        )
        getattr(rows.reverse(), f"write_{file_format}")(path := tmp_path / f"orders.{file_format}")
        before, release = (
            release,
            hide_with_defaults(path, [[0, 1]], keep=["price", "at"], previous=release),
        )
    assert (release.changed.height, release.ledger.baskets.height) == (0, 120)
    as_numbers = [result.data.cast({"item": pl.Int64}) for result in (before, release)]
    assert find_differing_items(*as_numbers) == set()


def test_ids_without_leading_zeros_are_rejected():
    first_release = hide_with_defaults(
        create_orders(1).with_columns(basket="0" + pl.col("basket").cast(pl.String))
    )
    with pytest.raises(ppdm.LedgerError, match="7 for 007"):
        hide_with_defaults(create_orders(1), previous=first_release)


def convert_to_lists(rows):
    return rows.group_by("basket", maintain_order=True).agg("item")


def convert_to_onehot(rows):
    flags = ((pl.col("item") == item).any().alias(item) for item in "abcdef")
    return rows.group_by("basket", maintain_order=True).agg(flags)


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (convert_to_lists, {}),
        (convert_to_onehot, {"layout": "onehot"}),
        (lambda rows: rows, {"basket": ["store", "basket"]}),
        (lambda rows: rows, {"cost": "day"}),
        (lambda rows: rows.cast({"item": pl.Enum(list("abcdef"))}), {}),
        (pl.DataFrame.to_pandas, {}),
    ],
)
def test_ledger_supports_each_layout_and_table_type(convert, options):
    first_release = hide_with_defaults(convert(create_orders(1)), **options)
    next_release = hide_with_defaults(
        convert(create_orders(1, 2)), previous=first_release, **options
    )
    before, after = pl.DataFrame(first_release.data), pl.DataFrame(next_release.data)
    assert after.head(before.height).rows() == before.rows()
    assert (next_release.audit.passed, len(next_release.changed), after.height > before.height) == (
        True,
        0,
        True,
    )


def test_cost_can_be_added_in_later_run(first_release):
    next_release = hide_with_defaults(create_orders(1, 2), cost="day", previous=first_release)
    assert (
        find_differing_items(first_release.data, next_release.data),
        set(next_release.edits["cost"]),
    ) == (set(), {2})


@pytest.mark.parametrize("new_baskets", [0, 1, 60])
def test_column_rewrites_apply_for_any_number_of_new_baskets(new_baskets):
    def add_line_numbers(rows):
        line, lines = pl.int_range(pl.len()) + 1, pl.len()
        return rows.with_columns(line=line.over("basket"), lines=lines.over("basket"))

    options = {"keep": ["line", "lines"], "renumber": "line", "recompute": "lines"}
    first_release = hide_with_defaults(add_line_numbers(create_orders(1)), **options)
    source = add_line_numbers(create_orders(1, 2).filter(pl.col("basket") < 2000 + new_baskets))
    next_release = hide_with_defaults(source, previous=first_release, **options).data
    assert_frame_equal(next_release.head(first_release.data.height), first_release.data)
    assert_frame_equal(next_release, add_line_numbers(next_release))


def test_pseudonyms_are_stable_and_require_same_key():
    options = {"pseudonymize": "basket", "key": "a long and private key for the test"}
    first_release = hide_with_defaults(create_orders(1), **options)
    next_release = hide_with_defaults(create_orders(1, 2), previous=first_release, **options)
    assert_frame_equal(next_release.data.head(first_release.data.height), first_release.data)
    with pytest.raises(ppdm.LedgerError, match="another key"):
        hide_with_defaults(
            create_orders(1, 2), previous=first_release, **options | {"key": options["key"].upper()}
        )


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_text_column_is_not_cast_to_numeric_source_type(convert):
    hashed = hide_with_defaults(
        convert(create_orders(1)), pseudonymize="basket", key="a long and private key"
    )
    assert pl.DataFrame(hashed.data)["basket"].dtype == pl.String
    first_release = hide_with_defaults(
        create_orders(1).with_columns(day=pl.lit("unknown")), keep="day"
    )
    next_release = hide_with_defaults(
        convert(create_orders(1, 2)), keep="day", previous=first_release
    )
    assert set(pl.DataFrame(next_release.data)["day"]) == {"unknown", "2"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "store"}, "keep"),
        ({"by": "store"}, "by and period"),
        ({"basket": ["basket", "day"]}, "basket"),
        ({"seed": 5}, "seed"),
        ({"ledger": "absent"}, "one or the other"),
        ({"previous": create_orders(1)}, "previous is a DataFrame"),
        ({"method": "iga", "disclosure": 0.5}, "disclosure"),
    ],
)
def test_options_that_conflict_with_ledger_are_rejected(first_release, options, message):
    with pytest.raises(ppdm.PpdmError, match=message):
        hide_with_defaults(create_orders(1), **{"previous": first_release} | options)


def test_data_without_ids_has_release_but_no_ledger():
    release = hide_with_defaults(convert_to_lists(create_orders(1)).drop("basket"))
    with pytest.raises(ppdm.LedgerError, match="has none"):
        _ = release.ledger


def test_side_channel_check_of_small_run_uses_whole_source():
    rows = create_rows("cde*40 abc*2").with_columns(line=pl.int_range(pl.len()).over("basket"))
    options = {"min_support": 0.2, "keep": ["line"], "protect": ["a"], "missing": "ignore"}
    first_release = ppdm.hide(rows.filter(pl.col("basket") < 40), [["a", "b"]], **options)
    with pytest.raises(ppdm.DataError, match='"line"'):
        ppdm.hide(rows, [["a", "b"]], **options, previous=first_release)


def test_ledger_rejects_min_count_with_period(tmp_path):
    rows = create_rows("ab*4").with_columns(week=1)
    with pytest.raises(ppdm.OptionError, match="Use min_support"):
        ppdm.hide(rows, [["a", "b"]], min_count=3, period="week", ledger=tmp_path / "ledger")
