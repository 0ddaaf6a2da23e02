"""Tree fitting when sites have different rows. Local counts are added on shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError, TooLargeError
from ppdm_duck.io.columns import Names, ensure_list
from ppdm_duck.kernels.decision_tree import NodeRows, SplitScores
from ppdm_duck.kernels.ragged import Int64Array
from ppdm_duck.parties.mpc.broadcast import broadcast_strings
from ppdm_duck.parties.mpc.channel import create_malformed_error
from ppdm_duck.parties.mpc.circuits import is_negative, reduce_and
from ppdm_duck.parties.mpc.fixed_point import MAX_COUNT
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import (
    BoolArray,
    RingArray,
    pack_bits,
    to_ring,
    unpack_bits,
)
from ppdm_duck.parties.task import build_disclosure, format_bytes, reject_two_sites
from ppdm_duck.parties.trees.splitter import NodeSplit, SecureSplitter, SplitCandidates
from ppdm_duck.parties.trees.task import TreeTask
from ppdm_duck.trees.grower import Split, grow_nodes
from ppdm_duck.trees.local import PartitionedRows, encode_weighted_rows
from ppdm_duck.trees.schema import FeatureSchema, infer_schema
from ppdm_duck.trees.scoring import score_attribute, select_best_splits
from ppdm_duck.trees.settings import Criterion, Settings
from ppdm_duck.trees.tables import is_missing, read_rows, resolve_column
from ppdm_duck.trees.tree import Tree
from ppdm_duck.validation import check_choice

Reveal = Literal["tree", "totals"]


class SiteRows(NamedTuple):
    """A site's encoded rows. The attributes are in the order of the site's columns."""

    schema: FeatureSchema
    rows: NodeRows


@dataclass(frozen=True, kw_only=True)
class HorizontalTreeTask(TreeTask[SiteRows]):
    """Fits a tree over each column's public `values` or `cuts`. See `ppdm.parties.tree`."""

    values: dict[str, Any] = field(default_factory=dict)
    cuts: dict[str, Any] = field(default_factory=dict)
    criterion: Criterion = "gain"
    reveal: Reveal = "tree"

    read_option_types: ClassVar[Mapping[str, Any]] = {"ignore": Names}

    @property
    def settings(self) -> Settings:
        return replace(super().settings, criterion=self.criterion)

    def validate_terms(self, roster: Roster) -> None:
        super().validate_terms(roster)
        check_choice("reveal", self.reveal, get_args(Reveal))
        if self.reveal == "totals":
            reject_two_sites(roster, "reveal='totals'", "Omit reveal, or add a site.")
        elif self.criterion != "gain":
            raise OptionError(
                f"criterion={self.criterion!r} requires reveal='totals'; "
                f"got reveal={self.reveal!r}."
            )
        if self.target not in self.values or len(self.values) + len(self.cuts) < 2:
            raise OptionError(
                f"values must list the classes of target={self.target!r}, and values or cuts must "
                f"list each other column; got values for {list(self.values)} and cuts for "
                f"{list(self.cuts)}."
            )

    def read_data(self, data: Any, **read_options: Any) -> SiteRows:
        public_names = [*self.values, *self.cuts]
        ignored_names = ensure_list(read_options.get("ignore", ()))
        rows = read_rows(data, public_names, ignore=ignored_names, text_columns=self.values)
        renames = {resolve_column(name, rows.columns): name for name in public_names}
        if unlisted_names := [name for name in rows.columns if name not in renames]:
            raise DataError(
                f'A site has a column "{unlisted_names[0]}" that the job does not list. Add it to '
                "values, cuts or ignore."
            )
        rows = rows.rename(renames)
        null_columns = [name for name in self.cuts if rows[name].null_count() == rows.height]
        rows = rows.cast(dict.fromkeys(null_columns, pl.Float64))
        rows = rows.filter(~is_missing(rows[self.target]))
        schema = infer_schema(rows, self.target, values=self.values, cuts=self.cuts)
        return SiteRows(schema, encode_weighted_rows(rows, schema))

    def describe_traffic(self, roster: Roster, site_data: SiteRows) -> str:
        candidates = self._build_candidates(site_data.schema)
        sum_bytes = 8 * len(roster.sites) * candidates.counts_per_node
        node_bytes = sum_bytes + (candidates.bytes_per_node if self.reveal == "tree" else 0)
        return (
            f"Expect about {format_bytes(node_bytes)} of traffic among all parties for each node."
        )

    def run_protocol(self, party: Party, site_data: SiteRows) -> Tree:
        max_row_count = MAX_COUNT // len(party.roster.sites)
        if site_data.rows.weights.sum() > max_row_count:
            raise TooLargeError(
                f"A site exceeds the limit of {max_row_count:,} rows. Use a sample."
            )
        site_data = _align_column_order(party, site_data)
        splitter_type = _OpenedCountSplitter if self.reveal == "totals" else _SharedCountSplitter
        candidates = self._build_candidates(site_data.schema)
        splitter = splitter_type(party, candidates, self.settings, site_data)
        return Tree(
            site_data.schema, tuple(grow_nodes(splitter, max_depth=self.settings.max_depth))
        )

    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        to_sites = "The tree, without counts, and the order of each site's columns."
        if self.reveal == "totals":
            to_sites += (
                f" At each node that has {self.min_node} rows and two classes: every column's best "
                "score and cut, and the pooled counts by class and value of the columns that it "
                "scores."
            )
        to_dealer = (
            "the numbers of values, cuts and classes, and of nodes and leaves at each depth."
        )
        return build_disclosure(roster, to_sites, to_dealer)

    def _build_candidates(self, schema: FeatureSchema) -> SplitCandidates:
        return SplitCandidates(schema.attributes, len(schema.classes), self.settings)


class _SharedCountSplitter(SecureSplitter):
    """The splitter for `reveal="tree"`, which opens no count."""

    def __init__(
        self, party: Party, candidates: SplitCandidates, settings: Settings, site_data: SiteRows
    ) -> None:
        super().__init__(party, candidates, settings)
        self._local_rows = PartitionedRows(site_data.rows, site_data.schema, settings)
        self._attributes = site_data.schema.attributes

    def apply_splits(self, splits: Sequence[NodeSplit]) -> None:
        self._local_rows.apply_splits(
            {index: split for index, split in enumerate(splits) if isinstance(split, Split)}
        )

    def count_classes(self) -> RingArray:
        return self.party.share_sum(to_ring(self._local_rows.class_counts))

    def find_splits(self, node_indices: Int64Array, class_counts: RingArray) -> list[NodeSplit]:
        splits = self.candidates.splits
        [best_indices] = self.select_best_candidate(
            self._build_histograms(node_indices), class_counts, to_ring([range(len(splits))])
        )
        return [splits[index] for index in self.party.open(best_indices, "the split of each node")]

    def _build_histograms(self, node_indices: Int64Array) -> RingArray:
        return self.party.share_sum(to_ring(self._local_rows.count_by_bin(node_indices)))


class _OpenedCountSplitter(_SharedCountSplitter):
    """The splitter for `reveal="totals"` (after Lee, Li and Lin).

    Attributes are assigned to sites round-robin. A site scores its own from their pooled counts.
    """

    def find_splits(self, node_indices: Int64Array, class_counts: RingArray) -> list[NodeSplit]:
        splittable = node_indices[self._open_is_splittable(class_counts)]
        if not len(splittable):
            return [None] * len(node_indices)
        gains, ratios, pivots = self._open_scores(self._build_histograms(splittable))
        attribute_scores = [
            SplitScores(gain, ratio, pivot, pivot, np.zeros_like(pivot))
            for gain, ratio, pivot in zip(gains, ratios, pivots.astype(np.int64), strict=True)
        ]
        splits = select_best_splits(attribute_scores, self._attributes, self.settings)
        splits_by_node = dict(zip(splittable, splits, strict=True))
        return [splits_by_node.get(node_index) for node_index in node_indices]

    def _open_is_splittable(self, class_counts: RingArray) -> BoolArray:
        """Open whether each node has at least `min_node` rows and at least two classes.

        It has two classes exactly if the sum of the squared counts is below the squared sum.
        """
        party, counts = self.party, np.column_stack([class_counts.sum(axis=1), class_counts])
        squares = party.multiply(counts, counts)
        max_leaf_size = party.share_constant(to_ring(min(self.settings.min_node - 1, MAX_COUNT)))
        differences = np.stack(
            [max_leaf_size - counts[:, 0], squares[:, 1:].sum(axis=1) - squares[:, 0]]
        )
        both_negative = reduce_and(party, pack_bits(is_negative(party, differences)))
        is_splittable = unpack_bits(both_negative, len(class_counts))
        return party.open(is_splittable, "whether each node is large and mixed enough to split")

    def _open_scores(self, histograms: RingArray) -> Any:
        """Open the best gain, gain ratio and pivot, each as `[attribute, node]`."""
        party, sites = self.party, self.party.roster.sites
        local_scores = np.zeros((3, len(self._attributes), len(histograms)))
        attribute_bins = np.split(histograms, self.candidates.bin_offsets[1:-1], axis=1)
        for index, attribute in enumerate(self._attributes):
            scoring_site = sites[index % len(sites)]
            counts = party.open(
                attribute_bins[index], f"pooled counts of {attribute.name}", recipient=scoring_site
            )
            if party.name == scoring_site:
                local_scores[:, index] = score_attribute(counts, attribute, self.settings)[:3]
        # Adding the floats' bit patterns is exact, because all sites but one contribute zero.
        shares = party.share_sum(local_scores.view(np.uint64))
        return party.open(shares, "each column's best score and cut").view(np.float64)


def _align_column_order(party: Party, site_data: SiteRows) -> SiteRows:
    """Reorder the attributes like the first site's, because column order breaks ties."""
    attributes, first_site = site_data.schema.attributes, party.roster.first_site
    local_names = [attribute.name for attribute in attributes]
    agreed_names = broadcast_strings(party, local_names, "the order of the columns")[first_site]
    if sorted(agreed_names) != sorted(local_names):
        raise create_malformed_error(first_site)
    order = [local_names.index(name) for name in agreed_names]
    return SiteRows(
        replace(site_data.schema, attributes=tuple(attributes[index] for index in order)),
        site_data.rows._replace(codes=site_data.rows.codes.take(order, axis=1)),
    )
