"""The reference cases, and their data in each miner's native input format."""

from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import csr_matrix


class Case(NamedTuple):
    file: str
    min_count: int

    def __str__(self) -> str:
        return f"{self.file.partition('.')[0].replace('_', ' ')} @ {self.min_count:,}"


GROCERIES = Case("groceries.csv", 10)
RETAIL = Case("retail.dat", 89)
RETAIL_LOW = Case("retail.dat", 9)
T10 = Case("T10I4D100K.dat", 50)
BMS = Case("BMS-WebView-2.dat", 16)
MUSHROOM = Case("mushroom.dat", 407)
CHESS_LOW = Case("chess.dat", 1598)
CHESS = Case("chess.dat", 2557)
CONNECT = Case("connect.dat", 54046)
ONLINE_RETAIL = Case("online_retail.csv.gz", 259)

REFERENCE_CASES = [
    GROCERIES,
    RETAIL,
    RETAIL_LOW,
    T10,
    BMS,
    MUSHROOM,
    CHESS_LOW,
    CHESS,
    CONNECT,
    ONLINE_RETAIL,
]
MIN_CONFIDENCE = 0.5


class Baskets:
    """A table of (basket, item) rows, and integer-encoded copies of it for the peers."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        baskets, items = (rows[name].to_arrow().dictionary_encode() for name in ("basket", "item"))
        self.item_labels: pa.Array = items.dictionary
        self.basket_count = len(baskets.dictionary)
        coordinates = baskets.indices.to_numpy(), items.indices.to_numpy()
        self.matrix = csr_matrix((np.ones(rows.height, dtype=bool), coordinates))

    @cached_property
    def lists(self) -> list[list[int]]:
        codes = pa.ListArray.from_arrays(self.matrix.indptr, self.matrix.indices)
        return pl.Series(codes).to_list()


@cache
def load_baskets(path: Path) -> Baskets:
    """Read a data set: Int64 ids and items from `.dat` files, text from the others."""
    if path.name == ONLINE_RETAIL.file:
        table = pl.read_csv(path, infer_schema=False)
        return Baskets(table.select(basket="InvoiceNo", item="StockCode").rechunk())
    if path.suffix == ".dat":
        return Baskets(read_basket_lines(path, " ").cast(pl.Int64))
    return Baskets(read_basket_lines(path, ",").cast(pl.String))


def read_basket_lines(path: Path, separator: str) -> pl.DataFrame:
    """Read a file with one basket per line into (basket, item) rows."""
    lines = pl.DataFrame({"item": path.read_text().splitlines()}).with_row_index("basket")
    rows = lines.with_columns(pl.col("item").str.split(separator)).explode("item")
    return rows.filter(pl.col("item") != "").rechunk()
