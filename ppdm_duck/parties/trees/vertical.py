"""Tree fitting when sites have different columns (after Vaidya and Clifton; Du and Zhan).

Each site gets its own part of the tree, in which the other sites' splits are opaque.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io.columns import Names, ensure_list, match_column_names
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.parties.mpc.broadcast import broadcast_strings
from ppdm_duck.parties.mpc.channel import create_malformed_error
from ppdm_duck.parties.mpc.counting import BYTES_PER_MATRIX_COLUMN, cross_tabulate
from ppdm_duck.parties.mpc.oblivious_join import (
    KEY_BYTES_PER_COMPARATOR,
    estimate_comparator_count,
)
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import RingArray, to_ring
from ppdm_duck.parties.task import build_disclosure, format_bytes
from ppdm_duck.parties.trees.routing import RowRouter, SiteColumns, get_key_column, hash_keys
from ppdm_duck.parties.trees.splitter import NodeSplit, SecureSplitter, SplitCandidates
from ppdm_duck.parties.trees.task import TreeTask, limit_inferred_cuts
from ppdm_duck.trees.grower import OpaqueSplit, grow_nodes
from ppdm_duck.trees.schema import MAX_CATEGORIES, Attribute, format_values, infer_schema
from ppdm_duck.trees.settings import Settings
from ppdm_duck.trees.tables import is_missing, read_rows, resolve_column
from ppdm_duck.trees.tree import Tree, encode_column


@dataclass(frozen=True, kw_only=True)
class VerticalTreeTask(TreeTask[SiteColumns]):
    """Fits a tree while each site's columns, values and cuts stay private. One has the target."""

    read_option_types: ClassVar[Mapping[str, Any]] = {
        "on": str,
        "ignore": Names,
        "categorical": Names,
        "cuts": dict,
    }

    def read_data(self, data: Any, **read_options: Any) -> SiteColumns:
        """Encode the site's attributes, followed by the target as one more attribute."""
        key_column, target = get_key_column(read_options), self.target
        categorical = ensure_list(read_options.get("categorical", ()))
        ignored_names = ensure_list(read_options.get("ignore", ()))
        rows = read_rows(
            data, [key_column], ignore=ignored_names, text_columns=[key_column, *categorical]
        )
        key_column = resolve_column(key_column, rows.columns)
        if match_column_names(target, [key_column]):
            raise OptionError(f"on and target must be different columns; got {key_column!r} twice.")
        if match_column_names(target, rows.columns):
            target = resolve_column(target, rows.columns)
            rows = rows.filter(~is_missing(rows[target]))
        else:
            rows = rows.with_columns(pl.repeat(None, pl.len(), dtype=pl.String).alias(target))
        keys = hash_keys(rows[key_column])
        rows = rows[keys.row_indices, [name for name in rows.columns if name != key_column]]
        cuts = {
            resolve_column(name, rows.columns): cut_points
            for name, cut_points in read_options.get("cuts", {}).items()
        }
        categorical = [resolve_column(name, rows.columns) for name in categorical]
        schema = infer_schema(rows, target, categorical=categorical, cuts=cuts)
        schema = replace(schema, attributes=tuple(map(limit_inferred_cuts, schema.attributes)))
        attributes = [*schema.attributes, Attribute(target, format_values(schema.classes))]
        codes = {
            index: encode_column(rows[attribute.name], attribute)
            for index, attribute in enumerate(attributes)
        }
        return SiteColumns(schema, keys, codes)

    def describe_traffic(self, roster: Roster, site_data: SiteColumns) -> str:
        row_count = len(site_data.keys.row_indices)
        comparator_count = estimate_comparator_count([row_count] * len(roster.sites))
        return (
            "If the other sites are of this one's size, expect "
            f"{format_bytes(comparator_count * KEY_BYTES_PER_COMPARATOR)} of traffic among all "
            "parties to join the rows, and up to "
            f"{format_bytes(row_count * BYTES_PER_MATRIX_COLUMN)} for each class at each node and "
            "for each value at each depth."
        )

    def run_protocol(self, party: Party, site_data: SiteColumns) -> Tree:
        splitter = _VerticalSplitter(party, site_data, self.settings)
        return Tree(
            site_data.schema, tuple(grow_nodes(splitter, max_depth=self.settings.max_depth))
        )

    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        sizes = "each site's numbers of rows, of classes, and of values or cuts in each column"
        to_sites = (
            f"The tree's shape, each node's owner, and the tests of its own nodes; {sizes}. The "
            "site with the class also learns each leaf's class. Not which rows are common."
        )
        to_dealer = f"{sizes}, and of nodes and leaves at each depth."
        return build_disclosure(roster, to_sites, to_dealer)


class _VerticalSplitter(SecureSplitter):
    """Computes each count as the intersection of three shared bitsets: node, class and value."""

    def __init__(self, party: Party, site_data: SiteColumns, settings: Settings) -> None:
        self._router = router = RowRouter(party, site_data)
        owners, attributes = _broadcast_attribute_sizes(party, site_data.schema.attributes)
        candidates = SplitCandidates(attributes, router.class_count, settings)
        super().__init__(party, candidates, settings, router.label_owner)

        # The index among all sites' attributes of each local attribute.
        self._global_indices = [index for index, owner in enumerate(owners) if owner == party.name]
        local_codes = [
            (global_index, site_data.codes[local_index])
            for local_index, global_index in enumerate(self._global_indices)
        ]
        if party.name == router.label_owner:
            local_codes.append((len(attributes), site_data.codes[len(self._global_indices)]))
        widths = [*(attribute.missing_code for attribute in attributes), router.class_count]
        bitsets = router.share_one_hot(widths, local_codes)
        self._value_bitsets, self._class_bitsets = np.split(bitsets, [-router.class_count])

        # A split's signature, (owner, branch count), is opened to all sites. Only the owner learns
        # which of the candidates with that signature was selected.
        signatures = [
            split and (owners[split.attribute], split.branches) for split in candidates.splits
        ]
        self._signatures = list(dict.fromkeys(signatures))
        signature_indices = [self._signatures.index(signature) for signature in signatures]
        self._payloads = to_ring([range(len(signatures)), signature_indices])
        self._split_count = 0

    def apply_splits(self, splits: Sequence[NodeSplit]) -> None:
        self._router.apply_splits(splits)

    def count_classes(self) -> RingArray:
        return cross_tabulate(self.party, self._router.node_bitsets, self._class_bitsets)

    def find_splits(self, node_indices: Int64Array, class_counts: RingArray) -> list[NodeSplit]:
        party = self.party
        candidate_shares, signature_shares = self.select_best_candidate(
            self._build_histograms(node_indices, class_counts), class_counts, self._payloads
        )
        signature_indices = party.open(
            signature_shares, "the owner and the number of branches of each node"
        )
        splits: list[NodeSplit] = []
        for signature in (self._signatures[index] for index in signature_indices):
            self._split_count += signature is not None
            splits.append(signature and OpaqueSplit(signature[0], self._split_count, signature[1]))
        owners = np.array(
            [split.owner if isinstance(split, OpaqueSplit) else None for split in splits]
        )
        for site in party.roster.sites:
            if not len(owned_nodes := np.flatnonzero(owners == site)):
                continue
            candidate_indices = party.open(
                candidate_shares[owned_nodes], "the tests of a site's own nodes", recipient=site
            )
            for node_index, candidate_index in zip(owned_nodes, candidate_indices, strict=True):
                # Other sites receive index 0, whose candidate is None.
                if split := self.candidates.splits[candidate_index]:
                    local_index = self._global_indices.index(split.attribute)
                    splits[node_index] = split._replace(attribute=local_index)
        return splits

    def _build_histograms(self, node_indices: Int64Array, class_counts: RingArray) -> RingArray:
        """Return shares of `counts[node, bin, class]`.

        Missing values have no bitset. Their count is the class count minus the other bins.
        """
        node_bitsets, offsets = self._router.node_bitsets[node_indices], self.candidates.bin_offsets
        counts = cross_tabulate(self.party, node_bitsets, self._class_bitsets, self._value_bitsets)
        missing_bins = offsets[1:] - 1
        insert_indices = missing_bins - np.arange(len(missing_bins))
        histograms = np.insert(counts.swapaxes(1, 2), insert_indices, 0, axis=1)
        non_missing_counts = np.add.reduceat(histograms, offsets[:-1], axis=1)
        histograms[:, missing_bins] = class_counts[:, None] - non_missing_counts
        return histograms


def _broadcast_attribute_sizes(
    party: Party, local_attributes: Sequence[Attribute]
) -> tuple[list[str], list[Attribute]]:
    """Return the owner of each site's attributes, and anonymous placeholders of the same sizes."""
    local_sizes = [
        f"cuts {len(attribute.cuts)}"
        if attribute.values is None
        else f"values {attribute.missing_code}"
        for attribute in local_attributes
    ]
    sizes_by_site = broadcast_strings(party, local_sizes, "the numbers of values and cuts")
    owners, placeholders = [], []
    for site, sizes in sizes_by_site.items():
        for kind, _, digits in (size.partition(" ") for size in sizes):
            if not (
                digits.isdecimal() and len(digits) < 9 and (count := int(digits)) <= MAX_CATEGORIES
            ):
                raise create_malformed_error(site)
            owners.append(site)
            values, cuts = (None, (0.0,) * count) if kind == "cuts" else (("",) * count, ())
            placeholders.append(Attribute("", values, cuts))
    if not any(placeholder.missing_code for placeholder in placeholders):
        raise DataError("No site has a feature to split on. Add a column other than on and target.")
    return owners, placeholders
