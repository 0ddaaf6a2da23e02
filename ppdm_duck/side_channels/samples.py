"""Sampled baskets as arrays, and the aggregates of their lines that a kept column may follow."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

SAMPLE_TYPE = "struct(basket bigint, size bigint, item bigint, numbers double[], hashes bigint[])[]"


class Term(NamedTuple):
    """An aggregate over a basket's lines of the product of some columns.

    The sum without columns is the line count. "value" is a basket-level column's own value.
    """

    aggregate: Literal["sum", "mean", "minimum", "maximum", "value"]
    columns: tuple[int, ...] = ()


LINE_COUNT = Term("sum")


@dataclass(frozen=True)
class Sample:
    """Rows sorted by basket and position. A row of a list layout represents `sizes` lines."""

    baskets: Integers  # consecutive from 0
    sizes: Floats
    items: Integers
    numbers: Floats = field(repr=False)  # a column per kept column; NaN if not a number
    hashes: Integers = field(repr=False)  # of each value's text; 0 if null or blank

    @classmethod
    def from_rows(cls, rows: pl.Series, column_count: int) -> Self:
        """Convert a series of `SAMPLE_TYPE` elements."""
        frame = rows.struct.unnest()
        numbers, hashes = (
            frame[name].explode().head(frame.height * column_count).to_numpy()
            for name in ("numbers", "hashes")
        )
        return cls(
            np.unique(frame["basket"].to_numpy(), return_inverse=True)[1],
            frame["size"].to_numpy().astype(np.float64),
            frame["item"].to_numpy(),
            numbers.reshape(-1, column_count),
            hashes.reshape(-1, column_count),
        )

    @cached_property
    def starts(self) -> Integers:
        """The index of each basket's first row."""
        return np.flatnonzero(np.diff(self.baskets, prepend=-1))

    @cached_property
    def row_counts(self) -> Integers:
        """The number of rows in each basket."""
        return np.bincount(self.baskets)

    @cached_property
    def line_counts(self) -> Floats:
        """The number of lines in each basket."""
        return self.sum_by_basket(self.sizes)

    def sum_by_basket(self, values: Floats | Mask) -> Floats:
        """Sum the rows of `values` in each basket, skipping NaN."""
        return np.add.reduceat(np.nan_to_num(values.astype(np.float64)), self.starts)

    def get_basket_values(self, values: Floats) -> Floats:
        """Return the number on which each basket's rows agree, or NaN."""
        lowest, highest = (each.reduceat(values, self.starts) for each in (np.fmin, np.fmax))
        return np.where(lowest == highest, lowest, np.nan)

    def multiply_columns(self, columns: tuple[int, ...]) -> Floats:
        """Return each row's product of `columns`."""
        return self.numbers[:, columns].prod(axis=1) if columns else self.sizes

    def evaluate_term(self, term: Term) -> Floats:
        """Return the value of `term` in each basket, with 0 for none."""
        values = self.multiply_columns(term.columns)
        match term.aggregate:
            case "sum":
                return self.sum_by_basket(values)
            case "mean":
                counts = self.sum_by_basket(~np.isnan(values))
                return self.sum_by_basket(values) / np.maximum(counts, 1)
            case "minimum":
                return np.nan_to_num(np.fmin.reduceat(values, self.starts))
            case "maximum" | "value":
                return np.nan_to_num(np.fmax.reduceat(values, self.starts))

    def select_rows(self, rows: Mask | Integers) -> Self:
        """Return the sample with only `rows`."""
        return type(self)(**{each.name: getattr(self, each.name)[rows] for each in fields(self)})

    def split_rows(self, row_count: int) -> Self:
        """Return the first `row_count` rows, each as a basket of its own."""
        rows = np.arange(min(row_count, len(self.baskets)))
        return replace(self.select_rows(rows), baskets=rows)

    def simulate_deletion(self) -> Self:
        """Return the sample without one random line of each basket that has several."""
        offsets = np.random.default_rng(0).integers(self.row_counts)
        is_victim = np.zeros(len(self.baskets), np.bool_)
        is_victim[(self.starts + offsets)[self.line_counts > 1]] = True
        sizes = np.maximum(self.sizes - is_victim, 0)
        is_removed = is_victim & (sizes == 0) & (self.row_counts[self.baskets] > 1)
        return replace(self, sizes=sizes).select_rows(~is_removed)


def find_mode(values: Floats | Integers) -> float:
    """Return the most common of `values`, which is not empty."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]  # type: ignore[no-any-return]


def count_distinct(values: Floats | Integers) -> int:
    """Count the distinct values, or the distinct rows of a matrix."""
    return len(np.unique(values, axis=0))
