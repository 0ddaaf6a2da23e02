"""Table-valued Python functions for SQL.

DuckDB has no table functions in Python, so a table is passed as one list in the only row of a
scalar function. DuckDB keeps no reference to a function, so each must be a module-level constant.
"""

import threading
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import polars as pl
import pyarrow as pa

from ppdm_duck.engine.steps import ScalarUdf

# A kernel uses every core, so two at once would only need twice the memory.
_kernel_lock = threading.Lock()


def declare_table_udf(
    name: str, parameter_types: Sequence[str], columns: str
) -> Callable[[Callable[..., pl.DataFrame]], ScalarUdf]:
    """Return a decorator for a function that takes lists as Series and returns `columns`."""

    def create_udf(function: Callable[..., pl.DataFrame]) -> ScalarUdf:
        @wraps(function)
        def call_with_arrow(*arguments: Any) -> Any:
            with _kernel_lock:
                rows = function(*map(_extract_argument, arguments))
                return _wrap_in_python_buffers(rows.to_struct().implode().to_arrow())

        return ScalarUdf(name, call_with_arrow, parameter_types, f"struct({columns})[]")

    return create_udf


def _wrap_in_python_buffers(array: Any) -> Any:
    """Return `array` without a copy, in buffers that acquire the GIL before they free memory.

    DuckDB frees a result without the GIL. Inside a Polars callback such as `map_batches`, Polars
    assumes that it holds the GIL, and would crash when it frees a NumPy array.
    """
    dtype = array.type
    if pa.types.is_struct(dtype):
        fields = [_wrap_in_python_buffers(array.field(field.name)) for field in dtype]
        nulls = array.is_null() if array.null_count else None
        return pa.StructArray.from_arrays(fields, fields=list(dtype), mask=nulls)
    top_level_buffers = array.buffers()[: dtype.num_buffers]
    buffers: list[Any] = [
        None if buffer is None else pa.py_buffer(buffer) for buffer in top_level_buffers
    ]
    children = [_wrap_in_python_buffers(array.values)] if dtype.num_fields else None
    return pa.Array.from_buffers(dtype, len(array), buffers, offset=array.offset, children=children)


def _extract_argument(argument: Any) -> Any:
    """Return the value in the only row. A null list, as of zero rows, becomes an empty Series."""
    column = argument.chunk(0)
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    return pl.Series(column.flatten()) if is_list else column[0].as_py()
