"""The Spark backend. Scratch tables are checkpoints on the executors, behind temporary views."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from uuid import uuid4

import polars as pl
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, functions, types
from pyspark.sql.pandas.types import from_arrow_schema

from ppdm_duck.backends.dialects import transpile_sql
from ppdm_duck.backends.remote import RemoteBackend
from ppdm_duck.backends.warehouse import ClusterWarehouse, ColumnType
from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.mining.frequent_itemsets import FrequentItemsets
from ppdm_duck.options import SPARK

_POLARS_TYPES: dict[type, Any] = {
    types.BooleanType: pl.Boolean(),
    types.ByteType: pl.Int8(),
    types.ShortType: pl.Int16(),
    types.IntegerType: pl.Int32(),
    types.LongType: pl.Int64(),
    types.FloatType: pl.Float32(),
    types.DoubleType: pl.Float64(),
    types.DateType: pl.Date(),
    types.TimestampNTZType: pl.Datetime("us"),
}
_NESTED_TYPES = (types.ArrayType, types.MapType, types.StructType)


class SparkWarehouse(ClusterWarehouse):
    """The Spark session of the input frame."""

    name = SPARK

    def __init__(self, session: SparkSession, cleanup: ExitStack) -> None:
        self._session, self._cleanup = session, cleanup

    def describe_columns(self, table: Any) -> dict[str, ColumnType]:
        """Return the type of each column of a frame, in order."""
        if not isinstance(table, DataFrame):
            raise OptionError(
                f"released must be a Spark DataFrame, like data; got {type(table).__name__}."
            )
        if len(set(table.columns)) < len(table.columns):
            raise DataError(f"The DataFrame's column names must be unique; got {table.columns}.")
        return {field.name: _describe_column(field.dataType) for field in table.schema}

    def build_scan_query(self, table: Any, names: Sequence[str]) -> str:
        """Return a query for the columns `names`, aliased by index."""
        indexed_table = table.toDF(*(f"input_{index}" for index in range(len(table.columns))))
        columns = [f"column_{index}" for index in range(len(names))]
        selected_columns = (
            indexed_table[table.columns.index(name)].alias(column)
            for name, column in zip(names, columns, strict=True)
        )
        # The marker makes the plan differ from the user's frame, which dropping an identical view
        # would uncache.
        view = self._create_view(
            indexed_table.select(*selected_columns, functions.lit(0).alias("ppdm_marker"))
        )
        return f"select {', '.join(columns)} from {view}"

    def materialize_query(self, query: str) -> str:
        """Checkpoint `query`. This also truncates the plan, which would double at each step."""
        rows = self._create_frame(query).localCheckpoint()
        self._cleanup.callback(_unpersist_checkpoint, rows)
        return self._create_view(rows)

    def upload_frame(self, rows: pl.DataFrame) -> str:
        """Send `rows` to the executors, and return the name of their view."""
        return self._create_view(convert_to_spark(self._session, rows))

    def fetch_frame(self, query: str) -> pl.DataFrame:
        """Run `query` and return its rows."""
        return pl.DataFrame(self._create_frame(query).toArrow())

    def validate_output_table(self, into: str | None) -> None:
        """Do nothing: a release is a frame, and Spark does not support `into`."""

    def publish_query(self, query: str, into: str | None) -> DataFrame:
        """Return a checkpoint, which never rereads its source and so keeps the verified rows."""
        return self._create_frame(query).localCheckpoint()

    def mine_itemsets(
        self, lines: str, threshold: Threshold, max_len: int | None, limit: int
    ) -> FrequentItemsets:
        """Return the frequent itemsets of `lines`, mined by the kernel on the executors."""
        from ppdm_duck.backends.spark_mining import mine_on_executors

        return mine_on_executors(self._create_frame(lines), threshold, max_len, limit)

    def _create_frame(self, query: str) -> DataFrame:
        return self._session.sql(transpile_sql(query, "spark"))

    def _create_view(self, rows: DataFrame) -> str:
        name = f"ppdm_scratch_{uuid4().hex}"
        rows.createTempView(name)
        self._cleanup.callback(self._session.catalog.dropTempView, name)
        return name


class SparkBackend(RemoteBackend):
    """The backend of a Spark frame. Results are Spark frames."""

    @property
    def name(self) -> str:
        return SPARK

    def connect(self, *other_data: Any) -> AbstractContextManager[SparkWarehouse]:
        return open_spark_warehouse(self.data)

    def convert_result(self, rows: pl.DataFrame) -> DataFrame:
        return convert_to_spark(self.data.sparkSession, rows)


@contextmanager
def open_spark_warehouse(data: DataFrame) -> Iterator[SparkWarehouse]:
    """Yield a warehouse on the session of `data`, then drop its scratch views and checkpoints."""
    try:
        with ExitStack() as cleanup:
            yield SparkWarehouse(data.sparkSession, cleanup)
    except PySparkException as error:
        raise DataError(f"Spark ended the job: {str(error).strip().splitlines()[0]}") from error


def convert_to_spark(session: SparkSession, rows: pl.DataFrame) -> DataFrame:
    """Convert a Polars frame to a Spark frame."""
    table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
    # Spark Connect infers no schema from a table without rows.
    return session.createDataFrame(
        table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    )


def _describe_column(spark_type: types.DataType) -> ColumnType:
    return ColumnType(
        _get_dtype(spark_type),
        is_nested=isinstance(spark_type, _NESTED_TYPES),
        may_have_variants=getattr(spark_type, "collation", None) not in (None, "UTF8_BINARY"),
        may_be_timestamp=isinstance(spark_type, types.TimestampType),
    )


def _get_dtype(spark_type: types.DataType) -> Any:
    if isinstance(spark_type, types.DecimalType):
        return pl.Decimal(spark_type.precision, spark_type.scale)
    return _POLARS_TYPES.get(type(spark_type))


def _unpersist_checkpoint(checkpoint: Any) -> None:
    """Free a classic session's checkpoint now. Spark Connect frees one along with its frame.

    A classic session would otherwise wait for the JVM's garbage collector.
    """
    if "_jdf" in vars(checkpoint):
        checkpoint._jdf.logicalPlan().rdd().unpersist(False)
