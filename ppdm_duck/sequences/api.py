"""The public functions of `ppdm.sequences`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.counting.options import Missing
from ppdm_duck.errors import DataError, OptionError, RecountError
from ppdm_duck.hiding.options import MethodOptions
from ppdm_duck.io import dataframes, paths
from ppdm_duck.io.columns import ITEM, Names, ensure_list
from ppdm_duck.options import document_options
from ppdm_duck.results import BaseRelease
from ppdm_duck.sequences import spmf
from ppdm_duck.sequences.auditing import Audit as Audit
from ppdm_duck.sequences.events import EventTable, read_events
from ppdm_duck.sequences.hiding import mark_kept_events
from ppdm_duck.sequences.methods import METHODS
from ppdm_duck.sequences.mining import mine_patterns
from ppdm_duck.sequences.options import ORDER, SEQUENCE, EventColumns, PatternQuery
from ppdm_duck.sequences.secrets import bind_secrets
from ppdm_duck.validation import Proportion, check_choice


@dataclass(frozen=True, repr=False)
class Release(BaseRelease[Any, Audit]):
    """The result of `hide`. Share only `data`: the other attributes reveal the secrets.

    Attributes:
        data: The id, order and item columns of the remaining events, sorted by them, with each
            sequence's itemsets numbered from 1.
        audit: The `Audit` of `data`.
        edits: The deleted rows.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> events = pl.DataFrame({"sequence": [1, 1], "order": [10, 20], "item": ["a", "b"]})
        >>> release = ppdm.sequences.hide(events, [["a"]], min_count=1)
        >>> release.data.rows(), release.edits.rows()
        ([(1, 1, 'b')], [(1, 10, 'a')])
    """

    edits: Any


@document_options(EventColumns, PatternQuery)
def mine(
    events: Any,
    *,
    sequence: Names = SEQUENCE,
    order: str = ORDER,
    item: str = ITEM,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    max_len: int | None = None,
) -> Any:
    """Mine the frequent sequential patterns with PrefixSpan.

    Args:
        events: A table or file with one row per item, or a file in SPMF's format.
        **options

    Returns:
        A table of the same type as `events`, with `pattern` (a list of itemsets), `count` and
        `support`.

    Raises:
        OptionError: An option is invalid, or there is no threshold.
        DataError: A column is missing, an id or order is null, or a text order cannot be parsed.
        TooLargeError: More than 20 million patterns are frequent.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> events = pl.DataFrame({"sequence": [1, 1], "order": [1, 2], "item": ["a", "b"]})
        >>> sorted(ppdm.sequences.mine(events, min_count=1)["pattern"].to_list())
        [[['a']], [['a'], ['b']], [['b']]]
    """
    query = PatternQuery(min_support, min_count, max_len)
    encoded = read_events(events, EventColumns(sequence, order, item)).encoded
    return dataframes.convert_to_input_type(events, mine_patterns(encoded, query))


@document_options(EventColumns, PatternQuery, exclude=["max_len"])
def hide(
    events: Any,
    secrets: Any,
    *,
    sequence: Names = SEQUENCE,
    order: str = ORDER,
    item: str = ITEM,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    method: str = "search",
    margin: Proportion = 0.1,
    seed: int | str | None = None,
    effort: float | None = None,
    missing: Missing = "error",
    keep: Names = (),
) -> Release:
    """Delete events until every secret is below the support threshold, and verify the result.

    Args:
        events: A table or file with one row per item, or a file in SPMF's format.
        secrets: A list of patterns, or a table or file with the column `pattern`. A pattern is a
            list of itemsets, in which a single item needs no list.
        **options
        method: `"search"`, which minimizes the lost patterns, or `"msa"`, `"msra"` or `"sdrf"`.
        margin: Each secret gets a random target count between `1 - 2 * margin` and `1 - margin`
            times the threshold. Range 0 to 0.5.
        seed: Seeds the target counts and tie-breaking. By default, a hash of the options and of
            the sequences that contain a secret. Keep it private.
        effort: A multiplier on the work of `"search"`, 1 by default.
        missing: `"error"` or `"ignore"`, for an empty `secrets` or an item that `events` lacks.
        keep: Must be empty, because other columns could reveal the deletions.

    Returns:
        A `Release`, whose tables have the same type as `events`. Only `data` is safe to share.

    Raises:
        OptionError: An option is invalid, or there is no threshold.
        DataError: `events` cannot be read, as in `mine`.
        SecretError: A secret is malformed, or has an item that `events` lacks.
        RecountError: A secret is still frequent in the sanitized data.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> events = pl.DataFrame({"sequence": [1, 1], "order": [1, 2], "item": ["a", "b"]})
        >>> release = ppdm.sequences.hide(events, [["a", "b"]], min_count=1)
        >>> release.audit.passed, release.edits.height
        (True, 1)
    """
    query = PatternQuery(min_support, min_count)
    method_options = MethodOptions(method=method, margin=margin, seed=seed, effort=effort)
    check_choice("method", method, METHODS)
    if effort is not None and method != "search":
        raise OptionError(f"effort={effort!r} requires method='search'; got method={method!r}.")
    if ensure_list(keep):
        raise OptionError(
            f"keep must be empty for sequences; got {keep!r}. Times, counters and totals reveal "
            "where events were deleted. Join sequence-level columns to the release by its id."
        )
    original = read_events(events, EventColumns(sequence, order, item))
    bound_secrets = bind_secrets(secrets, original.encoded, missing)
    is_event_kept = mark_kept_events(bound_secrets, query, method_options)
    # A row with a null item has the event index -1, which selects the appended `True`.
    is_row_kept = np.append(is_event_kept, True)[original.encoded.event_index_by_row]
    released = original.filter_and_renumber(is_row_kept)
    convert = partial(dataframes.convert_to_input_type, events)
    release_audit = Audit(bound_secrets, bound_secrets.bind_to(released.encoded), query, convert)
    if not release_audit.passed:
        raise RecountError(
            f"The recount found a secret that method={method!r} did not hide, so nothing was "
            "released. Try another method."
        )
    columns = original.columns
    return Release(
        data=convert(released.rows, typed_columns=[*columns.id_names, columns.item]),
        edits=convert(original.rows.filter(~is_row_kept), typed_columns=columns.all_names),
        audit=release_audit,
    )


@document_options(EventColumns, PatternQuery)
def audit(
    events: Any,
    released: Any,
    secrets: Any,
    *,
    sequence: Names = SEQUENCE,
    order: str = ORDER,
    item: str = ITEM,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    max_len: int | None = None,
    missing: Missing = "error",
) -> Audit:
    """Check whether a release, made by any tool, hides the secrets.

    `max_len` limits only the mining for side effects. It never changes `passed`.

    Args:
        events: The original table or file.
        released: The table or file to check, with the same column names.
        secrets: The secret patterns, as for `hide`.
        **options
        missing: `"error"` or `"ignore"`, for an empty `secrets` or an item that `events` lacks.

    Returns:
        An `Audit`, whose tables have the same type as `events`.

    Raises:
        OptionError: An option is invalid, or there is no threshold.
        DataError: A table cannot be read, or the two have incompatible item types.
        SecretError: A secret is malformed, or has an item that `events` lacks.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> events = pl.DataFrame({"sequence": [1, 1], "order": [1, 2], "item": ["a", "b"]})
        >>> ppdm.sequences.audit(events, events, [["a", "b"]], min_count=1).passed
        False
    """
    query = PatternQuery(min_support, min_count, max_len)
    columns = EventColumns(sequence, order, item)
    before = bind_secrets(secrets, read_events(events, columns).encoded, missing)
    released_table = _cast_items(read_events(released, columns), before.events.dictionary.dtype)
    return Audit(
        before,
        before.bind_to(released_table.encoded),
        query,
        partial(dataframes.convert_to_input_type, events),
    )


@document_options(EventColumns)
def write_spmf(
    events: Any,
    path: paths.PathLike,
    *,
    sequence: Names = SEQUENCE,
    order: str = ORDER,
    item: str = ITEM,
) -> None:
    """Write events in SPMF's format: one line per sequence, without ids.

    Args:
        events: A table or file whose items are non-negative integers.
        path: The output file, with the extension `.spmf` or `.txt`.
        **options

    Raises:
        OptionError: `path` has another extension, or is also the input.
        DataError: `events` cannot be read, or an item is not a non-negative integer.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl, pathlib, tempfile
        >>> events = pl.DataFrame({"sequence": [1, 1], "order": [1, 2], "item": [7, 8]})
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "events.spmf")
        ...     ppdm.sequences.write_spmf(events, path)
        ...     print(path.read_text().strip())
        7 -1 8 -1 -2
    """
    input_files = paths.expand_paths(events) if paths.is_paths(events) else []
    output_path = Path(path).expanduser()
    paths.validate_output_path(output_path, input_files, spmf.EXTENSIONS)
    encoded = read_events(events, EventColumns(sequence, order, item)).encoded
    spmf.write_sequences(encoded.decode_sequences(encoded.sequences), output_path)


def _cast_items(released: EventTable, dtype: pl.DataType) -> EventTable:
    """Cast the items to the original's `dtype`, which saving in another format can change."""
    items = released.rows[released.columns.item]
    if dtype == pl.String and items.dtype.is_float():
        items = items.cast(pl.String).str.strip_suffix(".0")
    try:
        return EventTable(released.rows.with_columns(items.cast(dtype)), released.columns)
    except pl.exceptions.PolarsError:
        raise DataError(
            f"The items of released ({items.dtype}) cannot be cast to the item type of events "
            f"({dtype}). Cast both to one type."
        ) from None
