"""Multi-party EM (Clifton et al. 2002): sites compute local sums, and only totals are opened."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io import output
from ppdm_duck.parties.clustering.mixture import FloatArray, Mixture, PointTable, read_points
from ppdm_duck.parties.in_process import RunReport, SiteTables, run_task
from ppdm_duck.parties.mpc.circuits import is_at_least, reduce_and
from ppdm_duck.parties.mpc.fixed_point import open_float_sums
from ppdm_duck.parties.mpc.party import Party
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.mpc.secret_sharing import pack_bits, to_ring, unpack_bits
from ppdm_duck.parties.task import (
    MIN_ROW_COUNT,
    TABLE_EXTENSIONS,
    Task,
    build_disclosure,
    format_bytes,
    reject_two_sites,
)
from ppdm_duck.validation import check_count, is_number

MAX_SUMS_PER_ROUND = 1_000_000
_BYTES_PER_SUM_AND_PEER = 270  # of traffic
_SIZE_SCALE = 2**20  # the fixed-point scale of fractional cluster sizes


@dataclass(frozen=True)
class MixtureResult(RunReport):
    """The result of `mixture`.

    Attributes:
        mixture: The Gaussian mixture of the pooled rows.
        log_likelihood: The mean log-likelihood per row, before the last round's update.
        rounds: The number of EM rounds.
        has_converged: Whether the change in log-likelihood fell below `tolerance`.
    """

    mixture: Mixture
    log_likelihood: float
    rounds: int
    has_converged: bool


class SiteFit(NamedTuple):
    """The fields of `MixtureResult`, followed by the site's rows with their clusters."""

    mixture: Mixture
    log_likelihood: float
    rounds: int
    has_converged: bool
    rows: pl.DataFrame


@dataclass(frozen=True, kw_only=True)
class MixtureTask(Task[PointTable, SiteFit]):
    """Fits a Gaussian mixture. The function `mixture` documents the fields."""

    means: dict[str, Any] = field(default_factory=dict)
    max_rounds: int = 100
    tolerance: float = 1e-3

    output_extensions: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "mixture": TABLE_EXTENSIONS,
        "clusters": TABLE_EXTENSIONS,
    }

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns to cluster on."""
        return tuple(map(str, self.means))

    @property
    def initial_means(self) -> FloatArray:
        """`means` as an array `[cluster, column]`."""
        try:
            means = np.array(list(self.means.values()), np.float64).T
        except TypeError, ValueError, AttributeError:
            means = np.empty(0)
        if means.ndim != 2 or not means.size or not np.isfinite(means).all():
            raise OptionError(
                "means must be a dict with a list of numbers for each column, one per cluster, "
                f"such as {{'age': [30, 60], 'income': [20, 50]}}; got {self.means!r}."
            )
        return means

    @property
    def sums_per_round(self) -> int:
        """The number of sums opened in a round: the log-likelihood and each cluster's moments."""
        cluster_count, column_count = self.initial_means.shape
        return int(1 + cluster_count * (column_count + 1) * (column_count + 2) // 2)

    def validate_terms(self, roster: Roster) -> None:
        reject_two_sites(roster, "Clustering", "Add a site.")
        check_count("max_rounds", self.max_rounds or 0)
        if not (is_number(self.tolerance) and self.tolerance >= 0):
            raise OptionError(f"tolerance must be a number of at least 0; got {self.tolerance!r}.")
        if self.sums_per_round > MAX_SUMS_PER_ROUND:
            raise OptionError(
                f"means requires {self.sums_per_round:,} sums per round; the limit is "
                f"{MAX_SUMS_PER_ROUND:,}. Use fewer columns or clusters."
            )
        if len(np.unique(self.initial_means, axis=0)) < len(self.initial_means):
            raise OptionError(
                "means gives two clusters the same initial mean, so they could never separate; "
                f"got {self.means!r}."
            )

    def read_data(self, data: Any, **read_options: Any) -> PointTable:
        return read_points(data, self.columns)

    def describe_traffic(self, roster: Roster, site_data: PointTable) -> str:
        round_bytes = self.sums_per_round * _BYTES_PER_SUM_AND_PEER * (len(roster.sites) - 1)
        return (
            f"Expect about {format_bytes(round_bytes)} of traffic among all parties for each round."
        )

    def run_protocol(self, party: Party, site_data: PointTable) -> SiteFit:
        points, means = site_data.points, self.initial_means
        cluster_count, column_count = means.shape
        # One round with a single cluster gives the pooled covariance, which initializes them all.
        single_cluster = Mixture(self.columns, np.ones(1), means[:1], np.eye(column_count)[None])
        pooled_model, _ = _run_em_round(party, single_cluster, points)
        covariances = pooled_model.covariances.repeat(cluster_count, axis=0)
        model = Mixture(self.columns, np.full(cluster_count, 1 / cluster_count), means, covariances)
        log_likelihood, round_count, has_converged = -np.inf, 0, False
        while round_count < self.max_rounds and not has_converged:
            previous_log_likelihood = log_likelihood
            model, log_likelihood = _run_em_round(party, model, points)
            round_count += 1
            has_converged = abs(log_likelihood - previous_log_likelihood) < self.tolerance
        rows = model.assign_clusters(site_data)
        return SiteFit(model, log_likelihood, round_count, has_converged, rows)

    def describe_disclosure(self, roster: Roster) -> dict[str, str]:
        to_sites = (
            "The pooled number of rows and, for every round, the log-likelihood and each cluster's "
            "size, mean and covariance. Less its own sums, those of the other sites together."
        )
        return build_disclosure(roster, to_sites, "the numbers of clusters, columns and rounds.")

    def get_writers(self, result: SiteFit) -> dict[str, Callable[[Path], None]]:
        tables = {"mixture": result.mixture.table(), "clusters": result.rows}
        return {name: partial(output.write_result, table) for name, table in tables.items()}

    def get_status_messages(self, result: SiteFit) -> list[str]:
        status = "Converged" if result.has_converged else "Did not converge"
        return [f"{status} in {result.rounds} rounds."]


def mixture(
    sites: SiteTables,
    *,
    means: dict[str, Any],
    max_rounds: int = MixtureTask.max_rounds,
    tolerance: float = MixtureTask.tolerance,
) -> MixtureResult:
    """Fit a Gaussian mixture by EM to the pooled rows of three or more sites.

    Clusters start with equal weights and the pooled covariance, which takes one extra round.
    Covariances are full, with 1e-6 added to each variance. The pooled sums of every round are
    opened to all sites.

    Args:
        sites: Three or more tables or files, as a list or as a dict by site name.
        means: The columns to cluster on, each with a public initial mean for every cluster.
        max_rounds: The maximum number of EM rounds.
        tolerance: EM stops once the mean log-likelihood per row changes by less than this.

    Returns:
        A result with `mixture`, `log_likelihood` (the mean per row), `rounds` and `has_converged`,
        and with `learned`, `opened` and `sent_bytes` as in `Patterns`.

    Raises:
        OptionError: An option is invalid, or there are only two sites.
        DataError: A value is missing or infinite, a cluster has a pooled weight below 5 rows, or a
            covariance is singular.
        TooLargeError: The values are too large for fixed-point sums.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> clinic = pl.DataFrame({"age": [19, 20, 21, 59, 60, 61]})
        >>> result = ppdm.parties.mixture([clinic] * 3, means={"age": [25, 55]})
        >>> result.mixture.means.round().tolist()
        [[20.0], [60.0]]
    """
    task = MixtureTask(means=means, max_rounds=max_rounds, tolerance=tolerance)
    [fit, *_], report_fields = run_task(task, sites)
    return MixtureResult(
        fit.mixture, fit.log_likelihood, fit.rounds, fit.has_converged, **report_fields
    )


def _run_em_round(party: Party, model: Mixture, points: FloatArray) -> tuple[Mixture, float]:
    """Return the updated mixture, and the mean log-likelihood per row under `model`."""
    log_likelihood, moments = model.run_e_step(points)
    _check_cluster_sizes(party, moments[:, 0, 0])
    rows, columns = np.triu_indices(moments.shape[1])  # the moment matrices are symmetric
    local_sums = np.append(log_likelihood, moments[:, rows, columns])
    sums = open_float_sums(party, local_sums, "the pooled sums of a round, in three words each")
    moments[:, rows, columns] = moments[:, columns, rows] = sums[1:].reshape(len(moments), -1)
    return model.run_m_step(moments), float(sums[0] / moments[:, 0, 0].sum())


def _check_cluster_sizes(party: Party, local_sizes: FloatArray) -> None:
    """Reject small clusters before sums are opened: the mean of a one-row cluster is that row."""
    sizes = party.share_sum(to_ring(np.round(np.nan_to_num(local_sizes) * _SIZE_SCALE)))
    min_size = party.share_constant(to_ring(MIN_ROW_COUNT * _SIZE_SCALE))
    is_large_enough = is_at_least(party, sizes[:, None], min_size)
    all_large_enough = unpack_bits(reduce_and(party, pack_bits(is_large_enough)), 1)
    if not party.open(all_large_enough, f"whether every cluster has {MIN_ROW_COUNT} rows").all():
        raise DataError(
            f"A cluster has fewer than {MIN_ROW_COUNT} rows. Its sums could disclose them, so they "
            "were not opened. Use fewer or different means, or drop the outliers."
        )
