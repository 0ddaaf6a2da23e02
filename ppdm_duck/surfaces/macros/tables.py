"""Reading a macro's table arguments. A blocked release is rejected unless the macro expects one."""

from collections.abc import Sequence

from ppdm_duck.counting.blocked import BlockedTable, read_blocked_table
from ppdm_duck.engine.steps import Step
from ppdm_duck.io.columns import (
    BLOCKED_RELEASE_MESSAGE,
    RESERVED_NAME_MESSAGE,
    RESERVED_NAME_PATTERN,
    UNKNOWN_COLUMN,
    ColumnOptions,
)
from ppdm_duck.io.named_tables import read_named_table

# A row's type is known when the query is bound, so for other tables the condition folds away.
# The column is dropped too, or binding a later step could fail before the check runs.
_REJECT_COLUMN_QUERY = (
    "select columns(lambda name: not regexp_full_match(name, $name, 'i')) "
    "from $table as ppdm_checked_row "
    "where if(regexp_matches(typeof(ppdm_checked_row), $column), error($message), true)"
)


def read_table_argument(name: str, key_names: Sequence[str] = ()) -> Step:
    """Read the table or file `name`, and reject reserved columns and the column of unknowns.

    `key_names` are its id and item columns, whose text in a CSV file must be preserved.
    """
    message = f"A column name that starts with ppdm_ {RESERVED_NAME_MESSAGE}"
    table = _reject_column(read_named_table(name, key_names), RESERVED_NAME_PATTERN, message)
    return _reject_column(table, UNKNOWN_COLUMN, BLOCKED_RELEASE_MESSAGE)


def read_as_blocked_table(table: Step, columns: ColumnOptions) -> BlockedTable:
    """Read a result of `read_table_argument` as a blocked release, allowing its unknowns."""
    unchecked_table = table.inputs["table"]
    assert isinstance(unchecked_table, Step)
    return read_blocked_table(unchecked_table, columns)


def _reject_column(table: Step, name_pattern: str, message: str) -> Step:
    inputs = {"name": name_pattern, "column": f"(?i)[( ]{name_pattern} "}
    return Step(
        "table",
        _REJECT_COLUMN_QUERY,
        {"table": table, "message": f"DataError: {message}", **inputs},
    )
