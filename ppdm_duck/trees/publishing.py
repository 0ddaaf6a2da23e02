"""The steps that `hide` and `sample` share when they produce a table for release."""

from hashlib import sha256

import numpy as np
import polars as pl

from ppdm_duck.trees.serialization import serialize_tree
from ppdm_duck.trees.tree import Tree


def canonicalize_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Sort `rows` by value, cast categorical columns to strings, and replace NaN with null.

    The input order, an enum's category list and a second kind of missing value could each reveal
    what was removed.
    """
    categorical = pl.selectors.categorical() | pl.selectors.enum()
    normalized = rows.with_columns(categorical.cast(pl.String), pl.selectors.float().fill_nan(None))
    return normalized.sort(pl.all(), nulls_last=True)


def create_rng(seed: int | str | None, tree: Tree) -> np.random.Generator:
    """Return a generator seeded by `seed`, or else by `tree`, which only the data's owner has."""
    seed_text = serialize_tree(tree.schema, tree.nodes) if seed is None else str(seed)
    return np.random.default_rng(list(sha256(seed_text.encode()).digest()))
