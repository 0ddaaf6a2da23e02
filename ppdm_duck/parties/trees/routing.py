"""Tracks on shares which node each row is in, when sites have different columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import create_frame_step, load_view, sort_rows
from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.parties.mpc.broadcast import broadcast_size
from ppdm_duck.parties.mpc.oblivious_join import MAX_KEYS_PER_SITE, ObliviousJoin, check_key_type
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.secret_sharing import PackedBits, RingArray, pack_bits, transpose_bits
from ppdm_duck.parties.trees.splitter import NodeSplit
from ppdm_duck.trees.grower import Split
from ppdm_duck.trees.schema import MAX_CATEGORIES, Codes, FeatureSchema

_MAX_JOINED_BITS = 1 << 31  # in one join


class SortedKeys(NamedTuple):
    """The ascending hashes of a site's keys, and the index of each key's row in the table."""

    hashes: RingArray
    row_indices: Int64Array


class SiteColumns(NamedTuple):
    """A site's encoded columns. `codes` maps an attribute's index to its codes, in `keys` order."""

    schema: FeatureSchema
    keys: SortedKeys
    codes: dict[int, Codes]


def get_key_column(read_options: Mapping[str, Any]) -> str:
    """Return the name of the column on which the sites are joined."""
    if not isinstance(key_column := read_options.get("on"), str):
        raise OptionError(
            f"on must name the one key column that joins the sites; got {key_column!r}."
        )
    return key_column


def hash_keys(column: pl.Series) -> SortedKeys:
    """Validate a key column, and hash and sort its values. Keys are hashed as text."""
    check_key_type(column.name, column.dtype)
    if invalid_count := len(column) - column.drop_nulls().n_unique():
        raise DataError(
            f'{invalid_count:,} rows have a null or repeated key "{column.name}". '
            "Keys must be unique."
        )
    if len(column) > MAX_KEYS_PER_SITE:
        raise TooLargeError(
            f"A site has {len(column):,} rows; the limit is {MAX_KEYS_PER_SITE:,}. "
            "Agree on a sample of the keys."
        )
    keys = pl.DataFrame({"key_text": column.rename("").cast(pl.String)}).with_row_index("row_index")
    with open_session("Reading keys") as sql:
        hashed_keys = load_view("parties/key_hashes.duckdb", keys=create_frame_step(keys))
        row_indices, hashes = sql.fetch_frame(sort_rows(hashed_keys, by="key_hash"))
    return SortedKeys(hashes.to_numpy(), row_indices.to_numpy())


class RowRouter:
    """Routes rows down a tree, one level at a time.

    The rows are those of the label owner. If another site lacks a key, its values are missing.

    Attributes:
        label_owner: The site that has the target column.
        class_count: The number of classes.
        row_count: The label owner's number of rows.
        node_bitsets: Shares of a bitset of rows for each node of the current level.
    """

    def __init__(self, party: Party, site_data: SiteColumns) -> None:
        self._party, self._site_data = party, site_data
        class_counts = broadcast_size(
            party, len(site_data.schema.classes), "each site's number of classes", MAX_CATEGORIES
        )
        label_owners = [site for site, count in class_counts.items() if count]
        if len(label_owners) != 1:
            raise DataError(
                f"Exactly one site must have values in target={site_data.schema.target!r}; got "
                f"{len(label_owners)} sites. Check the name, and drop that column at other sites."
            )
        [self.label_owner] = label_owners
        self.class_count = class_counts[self.label_owner]
        self._local_row_count = len(site_data.keys.row_indices)
        self._row_counts = broadcast_size(
            party, self._local_row_count, "each site's number of rows", MAX_KEYS_PER_SITE
        )
        self._join = ObliviousJoin(party, site_data.keys.hashes, self._row_counts)
        self.row_count = self._row_counts[self.label_owner]
        all_rows = pack_bits(np.ones((1, self.row_count), np.bool_))
        self.node_bitsets: PackedBits = party.share_constant(all_rows)

    def share_one_hot(
        self, widths: Sequence[int], local_codes: Iterable[tuple[int, NDArray[Any]]]
    ) -> PackedBits:
        """One-hot encode variables from all sites, as shared bitsets of the label owner's rows.

        Variable `i` gets `widths[i]` bitsets, for the codes 0, 1 and so on. The one site that has
        the variable passes `(i, codes)` in `local_codes`.
        """
        offsets = np.cumsum([0, *widths])
        if (bit_count := offsets[-1] * sum(self._row_counts.values())) > _MAX_JOINED_BITS:
            raise TooLargeError(
                "The number of rows at all sites, times the number of values or of nodes at one "
                f"depth, is {bit_count:,}; the limit is {_MAX_JOINED_BITS:,}. Lower max_depth, or "
                "use fewer rows."
            )
        bitsets = np.zeros((offsets[-1], -(-self._local_row_count // 8)), np.uint8)
        for index, codes in local_codes:
            one_hot = codes == np.arange(widths[index])[:, None]
            bitsets[offsets[index] : offsets[index + 1]] = pack_bits(one_hot)
        local_rows = transpose_bits(bitsets)[: self._local_row_count]
        rows_by_site = {
            site: self._party.share_input(site, local_rows, (count, local_rows.shape[1]), np.uint8)
            for site, count in self._row_counts.items()
        }
        return transpose_bits(self._join.left_join(self.label_owner, rows_by_site))[: offsets[-1]]

    def apply_splits(self, splits: Sequence[NodeSplit]) -> None:
        """Advance `node_bitsets` to the next level.

        The owner of each split secret-shares the branch that each of its rows would take. The last
        branch is not sent: it gets the parent's remaining rows.
        """
        parents = self.node_bitsets[[split is not None for split in splits]]
        inner_splits = [split for split in splits if split]
        attributes, codes = self._site_data.schema.attributes, self._site_data.codes
        widths = [split.branches - 1 for split in inner_splits]
        local_branches = (
            (
                index,
                split.map_codes_to_branches(attributes[split.attribute])[codes[split.attribute]],
            )
            for index, split in enumerate(inner_splits)
            if isinstance(split, Split)
        )
        branch_bitsets = self.share_one_hot(widths, local_branches)
        children = self._party.bitwise_and(branch_bitsets, parents.repeat(widths, axis=0))
        ends = np.cumsum(widths)
        last_children = parents ^ np.bitwise_xor.reduceat(children, ends - widths)
        self.node_bitsets = np.insert(children, ends, last_children, axis=0)
