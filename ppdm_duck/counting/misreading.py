"""Evidence that a table was misread, so that a secret would match no basket and pass.

Each function returns steps that yield a `message` if they find evidence.
"""

from typing import TYPE_CHECKING

from ppdm_duck.counting.baskets import Baskets, build_normalized_item_sql
from ppdm_duck.engine.steps import Step, load_build_side, load_materialized, load_view

if TYPE_CHECKING:
    from ppdm_duck.counting.patterns import PatternMatches

_DELIMITERS_BESIDES_COMMA = ";|\t\n"
_PUNCTUATION = " -_/'\"[]()"
# With at least this many baskets, one item in every basket indicates a misread table.
_MIN_SINGLE_ITEM_BASKET_COUNT = 100


def find_source_misreadings(secrets: PatternMatches) -> list[Step]:
    """Check for cells that list several items, and for a table of only single-item baskets.

    If the table lacks an item of a secret, also check that it has no other spelling of that item.
    """
    distinct_items = secrets.patterns.distinct_items
    respellings = _find_respellings(
        _find_absent_items(distinct_items, secrets.item_variants),
        secrets.item_variants,
        known_variants=distinct_items,
        message="A secret names an item that the data has only with other punctuation or padding "
        "zeros, as 7 for 007. Spell it as the data does.",
    )
    return [*_find_multi_item_cells(distinct_items, secrets.baskets), respellings]


def find_release_misreadings(original: PatternMatches, released: PatternMatches) -> list[Step]:
    """Check that the items of a release can be matched to those of its original."""
    distinct_items = original.patterns.distinct_items
    return [
        load_view(
            "counting/checks/no_common_items",
            original_items=original.baskets.items,
            released_items=released.baskets.items,
        ),
        *_find_multi_item_cells(distinct_items, released.baskets),
        find_split_baskets(released),
        _find_respellings(
            distinct_items,
            released.item_variants,
            known_variants=original.item_variants,
            message="The release spells an item of a secret with other punctuation or padding "
            "zeros than the original. Give the release the item names of the original.",
        ),
        load_view(
            "counting/checks/renamed_items",
            absent_items=_find_absent_items(distinct_items, released.item_variants),
            original_variants=original.item_variants,
            released_variants=released.item_variants,
        ),
    ]


def find_split_baskets(secrets: PatternMatches) -> Step:
    """Check that no secret is spread over several spellings of one basket id."""
    return load_view(
        "counting/checks/split_baskets",
        ambiguous_ids=load_build_side(
            "counting/checks/ambiguous_ids",
            matching_lines=secrets.matching_lines,
            normalized_id_sql=build_normalized_item_sql("id_text"),
        ),
        matching_lines=secrets.matching_lines,
        pattern_items=secrets.pattern_items,
        supporting_baskets=secrets.supporting_baskets,
    )


def find_new_respellings(published: PatternMatches, new_baskets: Baskets) -> Step:
    """Check that `new_baskets` do not respell an item of a secret that was published."""
    item_variants = new_baskets.normalized_items
    return _find_respellings(
        _find_absent_items(published.patterns.distinct_items, item_variants),
        item_variants,
        known_variants=published.item_variants,
        message="The new baskets spell an item of a secret with other punctuation or padding zeros "
        "than the published ones, as 7 for 007. Restore the spelling of the item column.",
    )


def _find_multi_item_cells(distinct_items: Step, baskets: Baskets) -> list[Step]:
    baskets = baskets.without_ancestors
    inputs = {
        "distinct_items": distinct_items,
        "item_variants": baskets.normalized_items,
        "basket_shape": load_materialized(
            "counting/checks/basket_shape", items=baskets.items, basket_count=baskets.count
        ),
    }
    return [
        load_view(
            "counting/checks/multi_item_cells", other_delimiters=_DELIMITERS_BESIDES_COMMA, **inputs
        ),
        load_view(
            "counting/checks/single_item_baskets",
            min_basket_count=_MIN_SINGLE_ITEM_BASKET_COUNT,
            **inputs,
        ),
    ]


def _find_absent_items(distinct_items: Step, item_variants: Step) -> Step:
    return load_view(
        "counting/checks/absent_items", distinct_items=distinct_items, item_variants=item_variants
    )


def _find_respellings(
    secret_items: Step, item_variants: Step, known_variants: Step, message: str
) -> Step:
    secret_keys, item_keys = (
        load_view("counting/checks/comparison_keys", items=items, punctuation=_PUNCTUATION)
        for items in (secret_items, item_variants)
    )
    return load_view(
        "counting/checks/respelled_secrets",
        secret_keys=secret_keys,
        item_keys=item_keys,
        known_variants=known_variants,
        message=message,
    )
