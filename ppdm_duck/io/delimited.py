"""The structure of a delimited file: its delimiter, its header and the rows that repeat it.

DuckDB's sniffer silently skips the leading rows that are narrower than later ones. So it only
suggests the delimiter, and every row from the header on must have the header's field count.
"""

import csv
import glob
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import polars as pl

from ppdm_duck.engine.connection import open_private_connection
from ppdm_duck.errors import DataError
from ppdm_duck.io.columns import match_column_names
from ppdm_duck.io.formulas import unescape_formulas

_MAX_HEADER_ROW = 50
_DELIMITERS = ",;\t|"
_MAX_FULL_TITLE_ROWS = 2


class _Record(NamedTuple):
    row_index: int
    line_number: int
    delimiter: str
    fields: list[str]


@dataclass(frozen=True)
class DelimitedFile:
    """An open file. `body` has the text of every row after the header, in numbered columns."""

    path: Path
    delimiter: str
    title_rows: list[_Record]
    header: list[str]  # stripped and unescaped; "" for a column without a name
    has_padded_fields: bool  # whether each delimiter is followed by a space
    body: duckdb.DuckDBPyRelation

    def get_column_names(self, keys: Container[str] | None = None) -> dict[str, str]:
        """Return the name of each column of `body` that has one, or of those among `keys`."""
        names = {str(index): name for index, name in enumerate(self.header) if name}
        names = {key: name for key, name in names.items() if keys is None or key in keys}
        if len(set(names.values())) < len(names):
            raise DataError(f"The header of {self.path} repeats a name. Make the names unique.")
        return names

    def _list_name_variants(self) -> list[str]:
        """Return the cell values that count as a column name in a repeated header."""
        return [
            prefix + variant
            for name in filter(None, self.header)
            for variant in {name, name.lower(), name.upper(), name.title(), f'"{name}"'}
            for prefix in ("", " ", "\ufeff")
        ]

    def check_title_rows(self, body: pl.LazyFrame) -> None:
        """Raise `DataError` if the rows above the header are data like `body`, the rows below."""
        keys = body.collect_schema().names()
        full_rows = [
            row
            for row in self.title_rows
            if len(row.fields) == len(self.header) and all(row.fields[int(key)] for key in keys)
        ]
        for row in full_rows:
            has_title_value = pl.any_horizontal(pl.col(key) == row.fields[int(key)] for key in keys)
            if len(full_rows) > _MAX_FULL_TITLE_ROWS or _has_rows(body.filter(has_title_value)):
                raise DataError(
                    f"Line {row.line_number:,} of {self.path} is a row of data above the header. "
                    "Move the header to the first line."
                )

    def find_repeated_headers(self, body: pl.LazyFrame) -> pl.Expr | None:
        """Return a predicate for the rows of `body` that repeat the header, if there are any.

        Raises `DataError` for a header with other columns, or with title rows before it.
        """
        keys = body.collect_schema().names()
        name_variants = self._list_name_variants()
        is_name = [pl.col(key).is_in(name_variants).fill_null(False) for key in keys]
        is_header = pl.sum_horizontal(is_name) > max(1, len(keys) // 2)
        if not keys or (repeated_headers := body.filter(is_header).unique().collect()).is_empty():
            return None
        # Values can equal column names, as flags do under the header `0,1`.
        if any(len(set(row)) < len(row) - row.count(None) for row in repeated_headers.rows()):
            return None
        has_header_value = pl.any_horizontal(
            pl.col(key).is_in(repeated_headers[key].implode()) for key in keys
        )
        if _has_rows(body.filter(~is_header & has_header_value)):
            return None
        expected = [self.header[int(key)].lower() for key in keys]
        has_title = any(any(row.fields) for row in self.title_rows)
        for row in repeated_headers.rows():
            if has_title or [_normalize_name(cell or "") for cell in row] != expected:
                raise self.build_second_header_error(dict(zip(keys, row, strict=True)))
        return is_header

    def build_second_header_error(self, cells: dict[str, str | None]) -> DataError:
        """Return the error for the first row after the header that has these `cells`."""
        expected = [_normalize_name(cell or "") for cell in cells.values()]
        line_numbers = (
            record.line_number
            for record in _parse_records(_read_lines(self.path), self.delimiter)
            if record.row_index > len(self.title_rows)
            and len(record.fields) >= len(self.header)
            and [_normalize_name(record.fields[int(key)]) for key in cells] == expected
        )
        location = next((f"Line {number:,}" for number in line_numbers), "A line")
        return DataError(
            f"{location} of {self.path} is a second header, as of an appended export. Save each "
            "export as a file of its own."
        )


@contextmanager
def open_delimited(
    path: Path, names: Sequence[str], *, has_header: bool = True
) -> Iterator[DelimitedFile]:
    """Open a file whose header is the first row with one of `names`, or else its first row."""
    with open_private_connection("Reading") as connection:
        pattern = glob.escape(str(path))
        try:
            delimiters = dict.fromkeys([*_sniff_delimiter(connection, pattern), *_DELIMITERS])
            lines = _read_lines(path, 2 * _MAX_HEADER_ROW)[: 2 * _MAX_HEADER_ROW]
            records_by_delimiter = [
                list(_parse_records(lines, delimiter))[:_MAX_HEADER_ROW] for delimiter in delimiters
            ]
            header = _find_header(records_by_delimiter, names, has_header=has_header)
            options: dict[str, Any] = {
                "auto_detect": False,
                "columns": {str(index): "varchar" for index in range(len(header.fields) or 1)},
                "sep": header.delimiter,
                "skiprows": header.row_index,
                "quotechar": '"',
                "escapechar": '"',
            }
            read_rows = partial(connection.read_csv, pattern, hive_partitioning=False, **options)
            first_rows = read_rows(header=False).limit(1).fetchall()
            first_row = [cell or "" for row in first_rows for cell in row]
            cells = pl.lit(pl.Series(first_row, dtype=pl.String)).str.strip_chars()
            yield DelimitedFile(
                path,
                header.delimiter,
                records_by_delimiter[list(delimiters).index(header.delimiter)][: header.row_index],
                pl.select(unescape_formulas(cells)).to_series().to_list(),
                len(first_row) > 1 and all(cell.startswith(" ") for cell in first_row[1:]),
                read_rows(header=has_header),
            )
        except duckdb.Error as error:
            raise DataError(
                f"{path} cannot be read as a table. {_extract_cause(error)} Save it as UTF-8, "
                "with the same line ending and number of fields throughout."
            ) from None


def _sniff_delimiter(connection: duckdb.DuckDBPyConnection, pattern: str) -> list[str]:
    query = """
        select delimiter from sniff_csv(
            $1, header = false, all_varchar = true, quote = '"', escape = '"', comment = ''
        )
    """
    # The sniffer's errors name no line, unlike those of the scan that follows.
    with suppress(duckdb.InvalidInputException):
        return [delimiter for (delimiter,) in connection.execute(query, [pattern]).fetchall()]
    return []


def _read_lines(path: Path, max_count: int | None = None) -> list[str]:
    lines = pl.read_lines(path, n_rows=max_count, glob=False).to_series()
    return "\n".join(lines).removeprefix("\ufeff").replace("\r", "\n").split("\n")


def _parse_records(lines: list[str], delimiter: str) -> Iterator[_Record]:
    reader, line_number = csv.reader(lines, delimiter=delimiter), 1
    with suppress(csv.Error):  # a field over the module's size limit, which no header has
        for row_index, fields in enumerate(reader):
            yield _Record(row_index, line_number, delimiter, fields)
            line_number = reader.line_num + 1


def _find_header(
    records_by_delimiter: list[list[_Record]], names: Sequence[str], *, has_header: bool
) -> _Record:
    """Return the header among the file's first records. The likeliest delimiter comes first."""
    records = sorted(
        (record for parsed in records_by_delimiter for record in parsed),
        key=lambda record: record.row_index,
    )
    records = [record for record in records if "".join(record.fields).strip(_DELIMITERS + " ")]
    if not records:
        return _Record(0, 1, ",", [])
    with_names = [
        record
        for record in records
        if any(
            match_column_names(name, (field.lstrip("'") for field in record.fields))
            for name in names
        )
    ]
    multi_field = [record for record in records if len(record.fields) > 1]
    if not has_header:
        multi_field = [record for record in multi_field if record.row_index == records[0].row_index]
    header = (with_names or multi_field or records)[0]
    # A title can be a column's name alone, as "Item" is above `order,item`.
    next_index = min(
        (record.row_index for record in records if record.row_index > header.row_index), default=0
    )
    wider_records = (
        record for record in with_names if record.row_index == next_index and len(record.fields) > 1
    )
    return next(wider_records, header) if len(header.fields) == 1 else header


def _normalize_name(cell: str) -> str:
    return cell.strip('\ufeff" ').lower()


def _has_rows(rows: pl.LazyFrame) -> bool:
    return not rows.head(1).collect().is_empty()


def _extract_cause(error: duckdb.Error) -> str:
    """Return DuckDB's diagnosis, without the offending line or its list of reader options."""
    cause_pattern = (
        r"CSV Error on Line: \d+|Expected Number of Columns: \d+ Found: \d+|Invalid unicode"
    )
    matches = re.findall(f"{cause_pattern}|Value with unterminated quote", str(error))
    cause = " ".join(f"{match}." for match in dict.fromkeys(matches))
    return cause or "It is not valid CSV, as when it mixes line endings."
