"""A script's run-time check of the engine's Unicode normalization.

Engines differ in their Unicode version and functions. A script normalizes sample texts (probes),
compares them with Python's results, and rejects items that contain a failed probe's fragment.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from unicodedata import combining, normalize

import polars as pl

from ppdm_duck.backends.representatives import PatternItems
from ppdm_duck.counting.baskets import build_normalized_item_sql
from ppdm_duck.engine.steps import Step, create_frame_step, load_view
from ppdm_duck.identity import WHITESPACE, normalize_text

# (fragment, probe) pairs that do not depend on the secrets.
_COMMON_PROBES = (
    *((space, f"{space}x{space}") for space in WHITESPACE),
    (".", "7.0"),
    (".", "7.50"),
    (":", "2020-01-02T00:00:00"),
)


def find_misnormalized_items(items: Step, secrets: PatternItems) -> Step:
    """Return a step with a `message` if any of `items` has the fragment of a failed probe."""
    normalized_items = pl.select(
        normalize_text(pl.lit(pl.Series(list(secrets.items), dtype=pl.String)))
    )
    pairs = {
        *_COMMON_PROBES,
        *(pair for item in normalized_items.to_series() for pair in _list_probes(item)),
    }
    probes = pl.DataFrame(sorted(pairs), ["fragment", "probe"], orient="row")
    return load_view(
        "backends/misnormalized_items",
        items=items,
        probes=create_frame_step(probes.with_columns(expected=normalize_text(pl.col("probe")))),
        normalized_probe=build_normalized_item_sql("probe"),
    )


def _list_probes(normalized_item: str) -> Iterator[tuple[str, str]]:
    """Yield a (fragment, probe) pair for each other way to write a part of `normalized_item`."""
    decomposed = normalize("NFD", normalized_item)
    alphabet = set(decomposed)
    for character, parts in _get_variants().items():
        if parts <= alphabet:
            yield character, character
    for character in normalized_item:
        sequence = normalize("NFD", character)
        yield from ((mark, sequence) for mark in sequence[1:])
    for first, second in pairwise(decomposed):
        if 0 < combining(first) < combining(second):
            yield second + first, f"x{second}{first}"


@cache
def _get_variants() -> dict[str, frozenset[str]]:
    """Return the characters that normalization changes, each with its decomposed result."""
    # Surrogates are not characters, and normalization changes nothing after the third plane.
    codes = [*range(1, 0xD800), *range(0xE000, 0x30000)]
    rows = pl.DataFrame({"character": [chr(code) for code in codes]})
    rows = rows.with_columns(normalized=normalize_text(pl.col("character")))
    changed = rows.filter(pl.col("normalized") != pl.col("character"), pl.col("normalized") != "")
    return {character: frozenset(normalize("NFD", text)) for character, text in changed.rows()}
