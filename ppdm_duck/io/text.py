"""Text files: delimited tables, and files with one basket on each line."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import polars as pl

from ppdm_duck.errors import DataError
from ppdm_duck.io.columns import ITEM, match_column_names
from ppdm_duck.io.delimited import open_delimited
from ppdm_duck.io.formulas import escape_formulas, unescape_formulas
from ppdm_duck.io.line_fields import check_only_items
from ppdm_duck.io.numbers import may_have_thousands_dots

INTEGER_PATTERN = r"^-?(0|[1-9][0-9]{0,17})$"
_LOSSLESS_NUMBER_PATTERNS = {
    pl.Int64: INTEGER_PATTERN,
    pl.Float64: r"^-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,6})?$",
}
_QUOTED_FIELD = r'"(?:[^"]|"")*"'


def read_table(
    path: Path, names: Sequence[str], *, include_all: bool = False, optional: Sequence[str] = ()
) -> pl.DataFrame:
    """Read the columns `names` and `optional` as text, or all if one of `names` is missing.

    The header is the first row that contains one of `names`.
    """
    with open_delimited(path, names) as file:
        columns = {str(index): name for index, name in enumerate(file.header)}
        if not include_all and all(match_column_names(name, file.header) for name in names):
            requested = [*names, *optional]
            columns = {
                key: name for key, name in columns.items() if match_column_names(name, requested)
            }
        columns = file.get_column_names(columns)
        if not columns:
            return pl.DataFrame()
        rows = pl.DataFrame(file.body.select(*(f'"{key}"' for key in columns)).to_arrow_table())
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    file.check_title_rows(rows.lazy())
    if (is_header := file.find_repeated_headers(rows.lazy())) is not None:
        rows = rows.filter(~is_header)
    if file.has_padded_fields:
        rows = rows.select(pl.all().str.strip_prefix(" ").replace("", None))
    return rows.select(unescape_formulas(pl.all())).rename(columns)


def read_without_header(path: Path) -> pl.DataFrame:
    """Read every row as text, including the first."""
    with open_delimited(path, (), has_header=False) as file:
        return pl.DataFrame(file.body.to_arrow_table()).select(unescape_formulas(pl.all()))


def read_baskets(path: Path) -> pl.DataFrame:
    """Read each non-empty line as a list of items: integers in a `.dat` file, otherwise text."""
    lines = pl.read_lines(path, glob=False).to_series().str.strip_prefix("\ufeff").rename(ITEM)
    lines = lines.str.split("\r").explode()
    if is_dat_file(path):
        fields = lines.str.extract_all(r"\S+")
        try:
            lists = fields.cast(pl.List(pl.Int64))
        except pl.exceptions.InvalidOperationError:
            raise DataError(
                f"{path} holds something other than integers and spaces. For items that are text, "
                'separate them by commas in a .csv file and set layout to "lines".'
            ) from None
    else:
        separator = _detect_separator(lines, path)
        fields = lines.str.extract_all(f"{_QUOTED_FIELD}|[^{separator}\\s][^{separator}]*")
        fields = fields.list.eval(pl.element().str.strip_chars_end())
        unquoted = pl.element().str.extract('^"(.*)"$').str.replace_all('""', '"', literal=True)
        lists = fields.list.eval(unescape_formulas(unquoted.fill_null(pl.element())))
        lists = lists.list.filter(pl.element() != "")
    lists = lists.filter(lists.list.len() > 0)
    check_only_items(lists, path)
    return lists.to_frame()


def is_dat_file(path: Path) -> bool:
    """Return whether `path` has the extension of the FIMI format, compressed or not."""
    return path.name.lower().removesuffix(".gz").endswith(".dat")


def parse_numbers(column: pl.Series) -> pl.Series:
    """Cast `column` to numbers, unless that would change a value such as `007` or a 20-digit id."""
    for dtype, pattern in _LOSSLESS_NUMBER_PATTERNS.items():
        if column.str.contains(pattern).all():
            is_ambiguous = dtype == pl.Float64 and may_have_thousands_dots(column)
            return column if is_ambiguous else column.cast(dtype)
    return column


def parse_flags(column: pl.Series) -> pl.Series:
    """Parse `column` as booleans if it holds only true and false, or else with `parse_numbers`."""
    lower = column.str.to_lowercase()
    return lower == "true" if lower.is_in(["true", "false"]).all() else parse_numbers(column)


def parse_json_lists(column: pl.Series) -> pl.Series:
    """Parse `column` as JSON lists, the form in which `write_table` writes them."""
    try:
        return column.str.json_decode(pl.List(pl.String))
    except pl.exceptions.PolarsError:
        raise DataError(
            f'The column "{column.name}" does not hold lists. Write each as JSON: ["a", "b"].'
        ) from None


def write_table(rows: pl.DataFrame, file: IO[bytes]) -> None:
    """Write CSV with a header. Nested values become JSON."""
    names = pl.lit(pl.Series(rows.columns, dtype=pl.String))
    header = pl.select(escape_formulas(names)).to_series()
    cells = [_format_cells(pl.nth(index), dtype) for index, dtype in enumerate(rows.dtypes)]
    rows.lazy().select(map(pl.Expr.alias, cells, header, strict=True)).sink_csv(file)


def write_baskets(lists: pl.Series, file: IO[bytes], *, as_dat: bool) -> None:
    """Write one basket on each line."""
    item = pl.element().cast(pl.String)
    if not as_dat:
        item = escape_formulas(item)
        quoted = '"' + item.str.replace_all('"', '""', literal=True) + '"'
        item = pl.when(item.str.contains(r'[",;\t]|^\s|\s$')).then(quoted).otherwise(item)
    lines = lists.list.eval(item).list.join(" " if as_dat else ",")
    lines.to_frame().write_csv(file, include_header=False, quote_style="never")


def _format_cells(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        return pl.struct(value=cells).struct.json_encode().str.extract(r'^\{"value":([\[{].*)\}$')
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return escape_formulas(cells.cast(pl.String))
    return escape_formulas(cells.dt.to_string("iso")) if dtype == pl.Duration else cells


def _detect_separator(lines: pl.Series, path: Path) -> str:
    unquoted = lines.str.replace_all(f"(^|[,;\t]) *{_QUOTED_FIELD}", "$1")
    separators = [
        separator for separator in ",;\t" if unquoted.str.contains(separator, literal=True).any()
    ]
    if len(separators) > 1:
        raise DataError(
            f"{path} has both {separators[0]!r} and {separators[1]!r} outside quotes, so its "
            "separator is ambiguous. Put double quotes around the items that contain one."
        )
    return separators[0] if separators else " " if path.suffix.lower() == ".txt" else ","
