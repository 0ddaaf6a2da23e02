"""Prediction with a tree whose splits belong to different sites.

Rows are routed down the tree on shares, so no site learns a row's path.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io import output
from ppdm_duck.parties.mpc.broadcast import broadcast_strings
from ppdm_duck.parties.mpc.oblivious_join import (
    KEY_BYTES_PER_COMPARATOR,
    ROW_BYTES_PER_COMPARATOR,
    estimate_comparator_count,
)
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import PackedBits, unpack_bits
from ppdm_duck.parties.task import TABLE_EXTENSIONS, Task, build_disclosure, format_bytes
from ppdm_duck.parties.trees.routing import RowRouter, SiteColumns, get_key_column, hash_keys
from ppdm_duck.trees.grower import Node, OpaqueSplit, Split, count_children
from ppdm_duck.trees.tables import read_rows, resolve_column
from ppdm_duck.trees.tree import PREDICTION_COLUMN, Tree, encode_column, load


class PredictionInput(NamedTuple):
    """A site's part of the tree, its rows, and the encoded columns that its splits test."""

    nodes: tuple[Node, ...]
    rows: pl.DataFrame
    columns: SiteColumns


@dataclass(frozen=True, kw_only=True)
class PredictionTask(Task[PredictionInput, pl.DataFrame | None]):
    """Predicts a class for each row of the site that had the target. Other sites get None."""

    read_option_types: ClassVar[Mapping[str, Any]] = {"on": str}
    input_extensions: ClassVar[Mapping[str, str]] = {"tree": ".json"}
    output_extensions: ClassVar[Mapping[str, tuple[str, ...]]] = {"predictions": TABLE_EXTENSIONS}

    def validate_terms(self, roster: Roster) -> None:
        """Accept any roster, since this task has no terms."""

    def read_data(self, data: Any, **read_options: Any) -> PredictionInput:
        key_column, tree_or_path = get_key_column(read_options), read_options["tree"]
        if not isinstance(tree_or_path, Tree | str | PathLike):
            raise OptionError(
                "Each value of parts must be a tree or the path of a saved tree; "
                f"got {type(tree_or_path).__name__}."
            )
        part = tree_or_path if isinstance(tree_or_path, Tree) else load(tree_or_path)
        tested_attributes = {
            node.split.attribute: part.schema.attributes[node.split.attribute]
            for node in part.nodes
            if isinstance(node.split, Split)
        }
        attributes = tested_attributes.values()
        categorical = [attribute.name for attribute in attributes if attribute.values is not None]
        required_names = [key_column, *(attribute.name for attribute in attributes)]
        rows = read_rows(
            data, required_names, text_columns=[key_column, *categorical], preserve_text=True
        )
        if part.schema.classes and PREDICTION_COLUMN in rows.columns:
            raise OptionError(f'The table already has a column "{PREDICTION_COLUMN}". Rename it.')
        keys = hash_keys(rows[resolve_column(key_column, rows.columns)])
        codes = {}
        for index, attribute in tested_attributes.items():
            column = rows[resolve_column(attribute.name, rows.columns)]
            codes[index] = encode_column(column, attribute)[keys.row_indices]
        return PredictionInput(part.nodes, rows, SiteColumns(part.schema, keys, codes))

    def describe_traffic(self, roster: Roster, site_data: PredictionInput) -> str:
        comparator_count = estimate_comparator_count([site_data.rows.height] * len(roster.sites))
        row_bytes = ROW_BYTES_PER_COMPARATOR * len(site_data.nodes) / 4
        total_bytes = comparator_count * (KEY_BYTES_PER_COMPARATOR + row_bytes)
        return (
            f"If the other sites are of this one's size, expect about {format_bytes(total_bytes)} "
            "of traffic among all parties."
        )

    def run_protocol(self, party: Party, site_data: PredictionInput) -> pl.DataFrame | None:
        _check_parts_match(party, site_data.nodes)
        router = RowRouter(party, site_data.columns)
        level, next_index = site_data.nodes[:1], 1
        label_planes = _compute_label_planes(party, router, level)
        while child_count := int(count_children(level).sum()):
            router.apply_splits([node.split for node in level])
            level = site_data.nodes[next_index : next_index + child_count]
            next_index += child_count
            label_planes ^= _compute_label_planes(party, router, level)
        label_bits = party.open(
            unpack_bits(label_planes, router.row_count),
            "each row's class",
            recipient=router.label_owner,
        )
        if party.name != router.label_owner:
            return None
        labels = np.empty(router.row_count, np.int64)
        labels[site_data.columns.keys.row_indices] = (1 << np.arange(len(label_bits))) @ label_bits
        classes = pl.Series(PREDICTION_COLUMN, site_data.columns.schema.classes)
        return site_data.rows.with_columns(classes.gather(labels))

    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        to_sites = (
            "Each site's number of rows. The site with the class also learns the predicted class "
            "of each of its rows. Not a row's path, nor which rows are common."
        )
        to_dealer = "the numbers of rows and classes, and of nodes and leaves at each depth."
        return build_disclosure(roster, to_sites, to_dealer)

    def get_writers(self, result: pl.DataFrame | None) -> dict[str, Callable[[Path], None]]:
        return {} if result is None else {"predictions": partial(output.write_result, result)}


def _compute_label_planes(party: Party, router: RowRouter, level: tuple[Node, ...]) -> PackedBits:
    """Return shared bit planes of the labels of rows in this level's leaves. Other rows get 0."""
    leaves = [index for index, node in enumerate(level) if node.split is None]
    labels = np.array([level[index].label or 0 for index in leaves], np.int64)
    bit_indices = np.arange(router.class_count.bit_length())[:, None]
    label_bytes = (0xFF * (labels[:, None, None] >> bit_indices & 1)).astype(np.uint8)
    shares = party.share_input(router.label_owner, label_bytes, label_bytes.shape, np.uint8)
    planes_by_leaf = party.bitwise_and(shares, router.node_bitsets[leaves, None])
    return np.asarray(np.bitwise_xor.reduce(planes_by_leaf))


def _check_parts_match(party: Party, nodes: tuple[Node, ...]) -> None:
    """Check that all parts have the same shape, and that the owner of every split is present."""
    tree_shape = [
        split and (split.owner if isinstance(split, OpaqueSplit) else party.name, split.branches)
        for split, _, _ in nodes
    ]
    digest = sha256(repr(tree_shape).encode()).hexdigest()
    digests_by_site = broadcast_strings(party, [digest], "a digest of the tree's shape")
    absent_owners = {owner for owner, _ in filter(None, tree_shape)} - set(digests_by_site)
    if absent_owners or any(digests != [digest] for digests in digests_by_site.values()):
        raise DataError(
            "The sites' parts do not belong to one tree. Each site that fitted it must take part, "
            "under the same name and with its own part from that job."
        )
