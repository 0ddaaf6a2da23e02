"""The interface of a remote SQL engine. Every query passed to it is in DuckDB's SQL."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.engine.steps import quote_identifier

if TYPE_CHECKING:
    from ppdm_duck.mining.frequent_itemsets import FrequentItemsets


class ColumnType(NamedTuple):
    """The properties of a remote column that determine how it is compared and transferred."""

    dtype: Any = None  # a Polars type that round-trips the values, or None to send them as text
    is_nested: bool = False
    is_enum: bool = False
    may_have_variants: bool = False  # whether equal values can differ as text
    may_be_timestamp: bool = False  # whether its text can depend on the session's time zone


class Warehouse(ABC):
    """An engine for the duration of one job, after which its scratch tables are dropped."""

    @abstractmethod
    def build_scan_query(self, table: Any, names: Sequence[str]) -> str:
        """Return a query for the columns `names` of `table`, aliased by index as `column_N`."""

    @abstractmethod
    def materialize_query(self, query: str) -> str:
        """Store the rows of `query` in a scratch table, and return its name."""

    @abstractmethod
    def upload_frame(self, rows: pl.DataFrame) -> str:
        """Store `rows` in a scratch table, and return its name."""

    @abstractmethod
    def fetch_frame(self, query: str) -> pl.DataFrame:
        """Run `query` and return its rows."""


class LiveWarehouse(Warehouse):
    """A connected warehouse, which runs each query immediately, unlike a script."""

    name: str

    @abstractmethod
    def describe_columns(self, table: Any) -> dict[str, ColumnType]:
        """Return the type of each column of `table`, in order."""

    @abstractmethod
    def validate_output_table(self, into: str | None) -> None:
        """Raise an error if `into` cannot receive a release. This precedes all other work."""

    @abstractmethod
    def publish_query(self, query: str, into: str | None) -> Any:
        """Store the rows of `query` in a table that outlives the job, and return that table."""


class ClusterWarehouse(LiveWarehouse):
    """A warehouse that can run the mining kernel on its own workers."""

    @abstractmethod
    def mine_itemsets(
        self, lines: str, threshold: Threshold, max_len: int | None, limit: int
    ) -> FrequentItemsets:
        """Return the frequent itemsets of `lines`, a query with the columns `basket` and `item`."""


def build_aliased_select(names: Sequence[str], table: str) -> str:
    """Implement `Warehouse.build_scan_query` for a table that has an SQL name."""
    columns = (f"{quote_identifier(name)} as column_{index}" for index, name in enumerate(names))
    return f"select {', '.join(columns)} from {table}"


def build_empty_query(schema: pl.Schema) -> str:
    """Return a query without rows that has the columns of `schema`."""
    columns = (
        f"cast(null as {get_sql_type(dtype)}) as {quote_identifier(name)}"
        for name, dtype in schema.items()
    )
    return f"select {', '.join(columns)} where false"


def get_sql_type(dtype: Any) -> str:
    """Return DuckDB's name for a scalar Polars type."""
    match dtype:
        case pl.Decimal(precision=precision, scale=scale):
            return f"decimal({precision}, {scale})"
        case pl.Datetime(time_zone=zone):
            return "timestamptz" if zone else "timestamp"
    if dtype.is_integer():
        return "integer" if dtype in (pl.Int8, pl.Int16, pl.Int32) else "bigint"
    type_names = {pl.Float32: "real", pl.Float64: "double", pl.Boolean: "boolean", pl.Date: "date"}
    return type_names.get(dtype.base_type(), "varchar")
