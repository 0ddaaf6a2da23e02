"""Encode items as integers for kernels, with one code for all variants of a secret's item."""

from ppdm_duck.counting.patterns import PatternMatches
from ppdm_duck.engine.steps import Step, load_materialized, load_view


def build_canonical_codes(secrets: PatternMatches) -> Step:
    """Map each `code` to a `canonical_code`: for a secret's item, its most frequent variant."""
    return load_materialized(
        "hiding/kernel_input/canonical_codes.duckdb",
        item_variants=secrets.item_variants,
        distinct_items=secrets.patterns.distinct_items,
    )


def encode_lines(lines: Step, secrets: PatternMatches, canonical_codes: Step) -> Step:
    """Return `lines` with each `item` replaced by its canonical code."""
    return load_view(
        "hiding/kernel_input/encoded_lines.duckdb",
        lines=lines,
        items=secrets.baskets.items,
        canonical_codes=canonical_codes,
    )
