"""Read secret patterns, and match them against events by normalized item text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from ppdm_duck.counting.options import Missing
from ppdm_duck.errors import SecretError
from ppdm_duck.identity import convert_to_text, normalize_text
from ppdm_duck.io import dataframes, paths, text
from ppdm_duck.io.columns import match_column_names
from ppdm_duck.kernels.ragged import Int32Array, Int64Array, RaggedArray, compute_offsets
from ppdm_duck.kernels.sequences.layout import Sequences, build_sequences
from ppdm_duck.kernels.sequences.matching import count_supporting_sequences
from ppdm_duck.sequences.events import EncodedEvents
from ppdm_duck.validation import check_choice

type Pattern = list[list[str]]
type _NormalizedPattern = tuple[tuple[str, ...], ...]

_PATTERN_COLUMN = "pattern"


@dataclass(frozen=True)
class BoundSecrets:
    """Secret patterns, bound to one event table.

    Items match by their normalized text, because a recipient could merge variants that differ only
    in case or surrounding spaces. A *normalized code* is an index into the sorted normalized items
    of the table and the secrets together.
    """

    patterns: list[Pattern]
    """The secrets in input order, with any duplicates."""
    events: EncodedEvents

    def bind_to(self, events: EncodedEvents) -> BoundSecrets:
        """Return the same secrets, in the same order, bound to another table."""
        return BoundSecrets(self.patterns, events)

    @cached_property
    def normalized_codes(self) -> Int32Array:
        """For each item code of the table, its normalized code."""
        return self._encode_items(self._normalized_dictionary)

    @cached_property
    def distinct_patterns(self) -> Sequences:
        """The distinct secrets in normalized codes, shortest first, regardless of input order."""
        itemsets = [itemset for pattern in self._sorted_patterns for itemset in pattern]
        items = pl.Series([item for itemset in itemsets for item in itemset], dtype=pl.String)
        lengths = np.array([sum(map(len, pattern)) for pattern in self._sorted_patterns], np.int64)
        is_itemset_start = [index == 0 for itemset in itemsets for index in range(len(itemset))]
        item_lists = RaggedArray(compute_offsets(lengths), self._encode_items(items))
        return build_sequences(item_lists, np.array(is_itemset_start, np.bool_))

    @property
    def distinct_indices(self) -> list[int]:
        """For each of `patterns`, its index in `distinct_patterns`."""
        index_by_pattern = {pattern: index for index, pattern in enumerate(self._sorted_patterns)}
        return [index_by_pattern[pattern] for pattern in self._normalized_patterns]

    @cached_property
    def counts(self) -> Int64Array:
        """For each of `distinct_patterns`, the number of sequences that contain it."""
        normalized_sequences = self.events.sequences.map_items(self.normalized_codes)
        return count_supporting_sequences(normalized_sequences, self.distinct_patterns)

    def check_items_exist(self, missing: Missing) -> None:
        """Raise `SecretError` if there are no secrets, or if the table lacks one of their items.

        This is the only error message that may name an item of a secret.
        """
        check_choice("missing", missing, get_args(Missing))
        if missing == "ignore":
            return
        if not self.patterns:
            raise SecretError(
                'There are no secrets. Check how they were selected, or set missing to "ignore".'
            )
        variant_by_item = dict(
            zip(self._normalized_dictionary, self.events.dictionary.cast(pl.String), strict=True)
        )
        for item, normalized_item in self._normalized_secret_items.items():
            if normalized_item not in variant_by_item:
                matches = get_close_matches(normalized_item, variant_by_item, cutoff=0)
                suggestions = '", "'.join(variant_by_item[match] for match in matches)
                hint = f'; the closest matches are "{suggestions}"' if variant_by_item else ""
                raise SecretError(
                    f'The item "{item}" is not in the data{hint}. Correct it, or set missing to '
                    '"ignore".'
                )

    @cached_property
    def _normalized_dictionary(self) -> pl.Series:
        return _normalize_items(self.events.dictionary)

    @cached_property
    def _normalized_secret_items(self) -> dict[str, str]:
        """The normalized text of each item of the secrets, by its original text."""
        items = [item for pattern in self.patterns for itemset in pattern for item in itemset]
        return dict(zip(items, _normalize_items(pl.Series(items, dtype=pl.String)), strict=True))

    @cached_property
    def _normalized_patterns(self) -> list[_NormalizedPattern]:
        normalized = self._normalized_secret_items
        return [
            tuple(tuple(sorted({normalized[item] for item in itemset})) for itemset in pattern)
            for pattern in self.patterns
        ]

    @cached_property
    def _sorted_patterns(self) -> list[_NormalizedPattern]:
        return sorted(
            set(self._normalized_patterns), key=lambda pattern: (sum(map(len, pattern)), pattern)
        )

    def _encode_items(self, normalized_items: pl.Series) -> Int32Array:
        secret_items = pl.Series(list(self._normalized_secret_items.values()), dtype=pl.String)
        dtype = pl.Enum(pl.concat([self._normalized_dictionary, secret_items]).unique().sort())
        return normalized_items.cast(dtype).to_physical().to_numpy().astype(np.int32)


def bind_secrets(secrets: Any, events: EncodedEvents, missing: Missing) -> BoundSecrets:
    """Read `secrets`, bind them to `events`, and check that their items exist."""
    bound_secrets = BoundSecrets(read_secrets(secrets), events)
    bound_secrets.check_items_exist(missing)
    return bound_secrets


def read_secrets(secrets: Any) -> list[Pattern]:
    """Read a list of patterns, or a table or file with the column `pattern`. Items become text."""
    if paths.is_paths(secrets) and not isinstance(secrets, list | tuple):
        files = paths.expand_secret_paths(secrets, 'for a and later b, [["a", "b"]]')
        with paths.translate_read_errors(files):
            return [secret for file in files for secret in read_secrets(_read_pattern_file(file))]
    if not isinstance(secrets, Sequence | pl.Series):
        column_name = _find_pattern_column(dataframes.get_column_names(secrets))
        secrets = dataframes.convert_to_polars(secrets, [column_name]).to_series()
    entries = secrets.to_list() if isinstance(secrets, pl.Series) else secrets
    return [_convert_to_pattern(entry) for entry in entries]


def _normalize_items(items: pl.Series) -> pl.Series:
    return pl.select(normalize_text(convert_to_text(pl.lit(items), items.dtype))).to_series()


def _convert_to_pattern(secret: Any) -> Pattern:
    is_ordered = _is_collection(secret) and not isinstance(secret, set | frozenset)
    elements = secret if is_ordered else []
    itemsets = [list(element) if _is_collection(element) else [element] for element in elements]
    items = [item for itemset in itemsets for item in itemset]
    has_invalid_item = any(item is None or _is_collection(item) for item in items)
    if not (itemsets and all(itemsets)) or has_invalid_item:
        raise SecretError(
            "Each secret must be a list of itemsets or items, none of them empty or null. For one "
            'secret, a together with b and later c, write [[["a", "b"], ["c"]]].'
        )
    return [[str(item) for item in itemset] for itemset in itemsets]


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _read_pattern_file(file: Path) -> pl.LazyFrame | pl.Series:
    if paths.is_parquet(file):
        return pl.scan_parquet(file, glob=False)
    rows = text.read_table(file, [_PATTERN_COLUMN])
    try:
        return rows[_find_pattern_column(rows.columns)].str.json_decode(pl.List(pl.List(pl.String)))
    except pl.exceptions.PolarsError:
        raise SecretError(
            f'The patterns in {file} are not lists of lists. Write each as JSON: [["a"], ["b"]].'
        ) from None


def _find_pattern_column(column_names: list[str]) -> str:
    if not (matches := match_column_names(_PATTERN_COLUMN, column_names)):
        raise SecretError(
            'A table of secrets requires a column "pattern". Rename the column, or pass a list.'
        )
    return matches[0]
