"""Types and spellings that change between the runs of one ledger."""

import random
import unicodedata
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation

import polars as pl
import pytest

import ppdm_duck as ppdm
from tests.publishing.helpers import create_orders, hide_with_defaults

WORDS = ["καφές", "weißbier", "café", "İzmir", "tea", "jam"]
WORD_FORMS = [
    str,
    str.upper,
    lambda word: unicodedata.normalize("NFD", word),
    lambda word: f" {word}\u202f",
]


def create_converter(convert, dtype=None):
    return lambda numbers: pl.Series([convert(number) for number in numbers], dtype=dtype)


def create_word_converter(forms, dtype=pl.String):
    def convert(numbers):
        words = [forms[row % len(forms)](WORDS[number]) for row, number in enumerate(numbers)]
        return pl.Series(words, dtype=dtype)

    return convert


def convert_to_datetime(number):
    return datetime(2024, 1, 1) + timedelta(milliseconds=125 * number)


# Each family lists ways to store the same values, as functions from integers to a column.
WHOLE_NUMBERS = [
    create_converter(int),
    create_converter(int, pl.Int32),
    create_converter(float),
    create_converter(str),
    create_converter("{}.0".format),
    create_converter(Decimal, pl.Decimal(12, 2)),
    create_converter("{:06}".format),
]
FRACTIONS = [
    create_converter(lambda number: number + 0.1),
    create_converter(lambda number: number + 0.1, pl.Float32),
    create_converter("{}.1".format),
    create_converter("{}.10".format),
    create_converter(lambda number: Decimal(f"{number}.1"), pl.Decimal(12, 3)),
]
DATETIMES = [
    create_converter(convert_to_datetime),
    create_converter(convert_to_datetime, pl.Datetime("ns")),
    create_converter(lambda number: convert_to_datetime(number).isoformat()),
    create_converter(lambda number: str(convert_to_datetime(number))),
]
TIMES = [
    create_converter(lambda number: convert_to_datetime(number).time()),
    create_converter(lambda number: str(convert_to_datetime(number).time())),
]
DATES = [
    create_converter(lambda number: date(2024, 1, 1) + timedelta(number)),
    create_converter(lambda number: datetime(2024, 1, 1) + timedelta(number)),
    create_converter(lambda number: str(date(2024, 1, 1) + timedelta(number))),
]
TEXTS = [
    *(create_word_converter([form]) for form in WORD_FORMS),
    create_word_converter(WORD_FORMS),
    create_word_converter(WORD_FORMS, pl.Categorical),
]
CODES = [create_converter(form.format) for form in ("inv-{}", "INV-{}", "inv-{} ")]
TYPED_FAMILIES = [WHOLE_NUMBERS, FRACTIONS, DATETIMES, TIMES, DATES]


def parse_value(value):
    """Parse `value` as a recipient would, with Python's own parsers."""
    text = str(value).strip()
    for parse in (lambda: round(Decimal(text), 2), lambda: datetime.fromisoformat(text)):
        try:
            return parse()
        except InvalidOperation, ValueError:
            continue
    if ":" in text:
        return time.fromisoformat(text)
    return unicodedata.normalize("NFD", text.casefold()).replace("\u0307", "")


def read_baskets(rows):
    baskets = defaultdict(set)
    for basket, item in rows["basket", "item"].rows():
        baskets[parse_value(basket)].add(parse_value(item))
    return baskets


def create_source(days, convert_ids, convert_items):
    rows = create_orders(*days, baskets_per_day=25)
    codes = [ord(item) - ord("a") for item in rows["item"]]
    return pl.DataFrame({"basket": convert_ids(rows["basket"]), "item": convert_items(codes)})


@pytest.mark.parametrize("seed", range(60))
def test_each_run_is_rejected_or_hides_secret_and_preserves_published_baskets(seed, tmp_path):
    generator = random.Random(seed)
    id_family = generator.choice([*TYPED_FAMILIES, CODES])
    item_family = generator.choice([*TYPED_FAMILIES, TEXTS, TEXTS])
    first_forms = generator.choice(id_family), generator.choice(item_family)
    secret = first_forms[1]([0, 1]).to_list()
    parsed_secret, published = set(map(parse_value, secret)), {}
    for days in [(1,), (1, 2), (2, 3)]:
        id_form = (
            generator.choice(id_family)
            if published and generator.random() < 0.4
            else first_forms[0]
        )
        item_form = generator.choice(item_family) if published else first_forms[1]
        source = create_source(days, id_form, item_form)
        secrets = [secret] if not published or generator.random() < 0.5 else []
        try:
            release = hide_with_defaults(source, secrets, ledger=tmp_path / "shop.ledger")
        except ppdm.LedgerError:
            assert (id_form, item_form) != first_forms
            continue
        baskets = read_baskets(release.data)
        assert baskets.keys() == read_baskets(source).keys()
        assert all(published.get(key, items) == items for key, items in baskets.items())
        published |= baskets
        for pool in (baskets, published):
            assert sum(parsed_secret <= items for items in pool.values()) < 0.2 * len(pool)
        assert release.audit.passed


@pytest.mark.parametrize(
    ("first_form", "second_form"),
    [
        (WHOLE_NUMBERS[2], WHOLE_NUMBERS[3]),
        (WHOLE_NUMBERS[5], WHOLE_NUMBERS[3]),
        (WHOLE_NUMBERS[4], WHOLE_NUMBERS[3]),
        (FRACTIONS[4], FRACTIONS[2]),
    ],
    ids=["float to text", "decimal to text", "text of floats to text", "fraction to text"],
)
def test_secret_stays_hidden_after_item_type_changes(first_form, second_form):
    ids = create_converter(int)
    first = hide_with_defaults(create_source([1], ids, first_form), [first_form([0, 1]).to_list()])
    second = hide_with_defaults(create_source([2], ids, second_form), [], previous=first)
    secret = set(map(parse_value, second_form([0, 1])))
    assert sum(secret <= items for items in read_baskets(second.data).values()) < 5


@pytest.mark.parametrize("second_form", [create_converter(int), create_converter(str)])
def test_items_without_leading_zeros_are_rejected(second_form):
    ids, padded = create_converter(int), create_converter(lambda number: f"{number + 1:03}")
    first = hide_with_defaults(create_source([1], ids, padded), [["001", "002"]])
    source = create_source([2], ids, lambda codes: second_form([code + 1 for code in codes]))
    with pytest.raises(ppdm.LedgerError, match="7 for 007"):
        hide_with_defaults(source, [], previous=first)


def test_time_ids_differing_by_under_a_second_are_distinct():
    first_source, second_source = (
        create_orders(1).with_columns(
            ((pl.col("basket") - 1000) * 10**9 + nanoseconds).cast(pl.Time)
        )
        for nanoseconds in (0, 500_000_000)
    )
    second = hide_with_defaults(second_source, previous=hide_with_defaults(first_source))
    assert (second.data["basket"].n_unique(), second.ledger.baskets.height) == (60, 120)


@pytest.mark.parametrize("id_template", ["INV-{}", "inv-{} "])
def test_published_baskets_with_respelled_ids_are_rejected(id_template):
    items = create_word_converter([str])
    first = hide_with_defaults(create_source([1], CODES[0], items), [WORDS[:2]])
    with pytest.raises(ppdm.LedgerError, match="another spelling of their ids"):
        hide_with_defaults(
            create_source([1, 2], create_converter(id_template.format), items), [], previous=first
        )


def test_case_sensitive_ids_of_other_baskets_are_new():
    first = hide_with_defaults(
        create_orders(1).with_columns(basket=pl.format("aB{}", pl.col("basket") % 1000))
    )
    second_source = create_orders(2).with_columns(basket=pl.format("Ab{}", pl.col("basket") % 1000))
    assert hide_with_defaults(second_source, previous=first).ledger.baskets.height == 120


def test_recount_error_names_protect_as_the_cause():
    with pytest.raises(ppdm.RecountError, match="Protect less"):
        hide_with_defaults(
            create_orders(1, 2), previous=hide_with_defaults(create_orders(1)), protect=["a", "b"]
        )
