"""The public reference to a table in PostgreSQL."""

from dataclasses import dataclass, field

from ppdm_duck.errors import OptionError


@dataclass(frozen=True)
class PostgresTable:
    """A table or view in PostgreSQL, which functions accept in place of a dataframe.

    Creating one opens no connection. Each call that receives it runs in the database, in a
    transaction of its own.

    Args:
        database: A URL or any other libpq connection string. It is omitted from `repr` and from
            error messages, since it may contain a password.
        name: The table's name as written in SQL, such as `orders` or `sales."Order Lines"`.

    Raises:
        OptionError: `database` or `name` is not a string.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.PostgresTable("postgresql://analyst@localhost/shop", "sales.order_lines")
        PostgresTable(name='sales.order_lines')
    """

    database: str = field(repr=False)  # may contain a password
    name: str

    def __post_init__(self) -> None:
        for parameter, value in [("database", self.database), ("name", self.name)]:
            if not isinstance(value, str):
                raise OptionError(f"{parameter} must be a string; got {type(value).__name__}.")
