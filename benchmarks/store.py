"""Generates synthetic store orders of any size, with text items and planted rules."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

PRODUCT_COUNT = 20_000
BASKET_SIZE = 10
CHUNK_ROWS = 1_000_000


def build_product_names() -> pl.Series:
    return pl.Series([f"product number {index:05d}" for index in range(PRODUCT_COUNT)])


def generate_chunk(chunk_index: int, row_count: int = CHUNK_ROWS) -> pl.DataFrame:
    """Generate order lines with Zipf-distributed product popularity.

    Products form cycles of four, and each is often followed by its companion, the next in its
    cycle. These runs produce rules of up to four items.
    """
    product_rng, chunk_rng = np.random.default_rng(0), np.random.default_rng([1, chunk_index])
    names = build_product_names().gather(product_rng.permutation(PRODUCT_COUNT))
    popularity = 1 / (np.arange(PRODUCT_COUNT) + 10)
    companion_probability = product_rng.uniform(0, 0.6, PRODUCT_COUNT)

    first_products = chunk_rng.choice(PRODUCT_COUNT, row_count, p=popularity / popularity.sum())
    run_lengths = np.minimum(chunk_rng.geometric(1 - companion_probability[first_products]), 4)
    basket_ids = (
        np.cumsum(chunk_rng.random(row_count) < run_lengths.mean() / BASKET_SIZE)
        + chunk_index * CHUNK_ROWS
    )
    run_indices = np.repeat(np.arange(row_count), run_lengths)[:row_count]
    run_offsets = np.arange(row_count) - (np.cumsum(run_lengths) - run_lengths)[run_indices]
    items = first_products[run_indices] // 4 * 4 + (first_products[run_indices] + run_offsets) % 4
    return pl.DataFrame({"basket": basket_ids[run_indices], "item": names.gather(items)})


def write_parquet(path: Path, row_count: int) -> None:
    """Write whole chunks as Parquet, atomically: an interrupted run leaves no file at `path`."""
    temporary_path = path.with_suffix(".unfinished")
    with pq.ParquetWriter(temporary_path, generate_chunk(0, 1).to_arrow().schema) as writer:
        for chunk_index in range(row_count // CHUNK_ROWS):
            writer.write_table(generate_chunk(chunk_index).to_arrow(), row_group_size=500_000)
    temporary_path.rename(path)
