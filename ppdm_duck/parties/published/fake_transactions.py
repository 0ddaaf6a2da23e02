"""Vertical mining in which sites mix fake rows into their tables (Rozenberg and Gudes 2006).

The first site is the master. It finds the rows that contain a candidate in all the tables. Parties
that know which row ids are real then tell it whether enough of those rows are real.
"""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from ppdm_duck.errors import OptionError
from ppdm_duck.kernels.ragged import Int32Array
from ppdm_duck.mining.levelwise import CandidateResult
from ppdm_duck.parties.in_process import SiteTables
from ppdm_duck.parties.mpc.secret_sharing import BoolArray
from ppdm_duck.parties.published.simulation import ProtocolOptions, Simulation, VerticalPartition
from ppdm_duck.parties.published.transcript import ProtocolResult

THIRD_PARTY = "third party"


def rozenberg_gudes(sites: SiteTables, **options: Unpack[ProtocolOptions]) -> ProtocolResult:
    """Mine sites with different items by sending their tables, with fake rows, to the first site.

    This leaks every real row, among the fakes, to the first site. Two sites use a third party,
    which learns the ids of the real rows. The paper opens no count; here the count of each frequent
    itemset is opened, to fill the result columns.

    Args:
        sites: Two to eight tables or files with the key `basket`, as a list or a dict by name.
        **options: `min_support` or `min_count`, and `min_confidence`, `max_len`, `basket`, `item`
            and `layout`, as in `ppdm.rules`.

    Returns:
        A `ProtocolResult` with the pooled patterns and the transcript.

    Raises:
        OptionError: An option is invalid, or a site is named `"third party"`.
        DataError: A table cannot be read, or two sites have the same item.
        TooLargeError: There are over 20,000 baskets, 1,000 items or 20,000 candidates.

    Example:
        >>> import polars as pl
        >>> from ppdm_duck.parties import published
        >>> sites = [pl.DataFrame({"basket": [1, 2], "item": item}) for item in ("bun", "tea")]
        >>> sorted(published.rozenberg_gudes(sites, min_count=2).itemsets["itemset"].to_list())
        [['bun'], ['bun', 'tea'], ['tea']]
    """
    simulation = Simulation(sites, options, is_vertical=True)
    transcript, basket_count = simulation.transcript, simulation.basket_count
    master, *other_sites = transcript.sites
    if THIRD_PARTY in transcript.sites:
        raise OptionError(f"sites may not use the name {THIRD_PARTY!r}: this protocol reserves it.")
    # Half of the public row ids are unused, so that every site has ids for its fake rows.
    row_ids = np.random.default_rng().permutation(2 * basket_count)[:basket_count]
    partitions = {
        site: _assign_row_ids(partition, row_ids)
        for site, partition in zip(transcript.sites, simulation.vertical_partitions, strict=True)
    }
    master_columns = partitions[master].columns.copy()
    for site in other_sites:
        master_columns[partitions[site].owns_item] = transcript.send(
            site, master, "table with fakes", _add_fake_rows(partitions[site])
        )
    if len(other_sites) == 1:
        for site, partition in partitions.items():
            transcript.send(site, THIRD_PARTY, "real row ids", _to_row_ids(partition.has_row))

    def count_if_frequent(candidate: Int32Array) -> int:
        matches, sender = np.asarray(master_columns[candidate].all(axis=0)), master
        for site in other_sites:
            if partitions[site].owns_item[candidate].any():
                receiver = THIRD_PARTY if len(other_sites) == 1 else site
                transcript.send(sender, receiver, "row ids", _to_row_ids(matches))
                matches, sender = matches & partitions[site].has_row, receiver
        count = int(matches.sum())
        reply = count if count >= simulation.min_count else 0
        return transcript.send(sender, master, "count if frequent", reply)

    def test_candidates(candidates: Int32Array) -> CandidateResult:
        counts = np.array([count_if_frequent(candidate) for candidate in candidates])
        verdict = simulation.apply_threshold(counts)
        transcript.broadcast(master, "itemsets", (candidates[verdict.passes], verdict.counts))
        return verdict

    return simulation.mine_patterns(test_candidates)


def _assign_row_ids(partition: VerticalPartition, row_ids: NDArray[np.int64]) -> VerticalPartition:
    """Move row `i` to `row_ids[i]`, in a partition with twice as many rows."""
    has_row = np.zeros(2 * len(row_ids), np.bool_)
    columns = np.zeros((len(partition.owns_item), len(has_row)), np.bool_)
    has_row[row_ids], columns[:, row_ids] = partition.has_row, partition.columns
    return VerticalPartition(partition.owns_item, has_row, columns)


def _add_fake_rows(partition: VerticalPartition) -> BoolArray:
    """Return the site's columns, with each unused row id sampled at the real item frequencies."""
    columns, is_real = partition.columns[partition.owns_item], partition.has_row
    rng = np.random.default_rng()
    for column in columns:
        column[~is_real] = rng.choice(column[is_real], (~is_real).sum())
    return columns


def _to_row_ids(row_mask: BoolArray) -> NDArray[np.uint16]:
    return np.flatnonzero(row_mask).astype(np.uint16)
