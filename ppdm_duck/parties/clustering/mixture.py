"""A Gaussian mixture, with the E and M steps of EM (Dempster, Laird and Rubin 1977)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.trees.tables import read_rows, resolve_column, restore_input_type

FloatArray = NDArray[np.float64]

CLUSTER_COLUMN = "cluster"
_VARIANCE_REGULARIZATION = 1e-6  # added to each variance, like scikit-learn's reg_covar
_VALUES_PER_BATCH = 1 << 18


class PointTable(NamedTuple):
    """A table, and its clustering columns as an array `[row, column]`."""

    rows: pl.DataFrame
    points: FloatArray


@dataclass(frozen=True, eq=False)
class Mixture:
    """A fitted Gaussian mixture.

    Attributes:
        columns: The column names, in the order that the arrays use.
        weights: The fraction of the rows in each cluster.
        means: An array `[cluster, column]`.
        covariances: An array `[cluster, column, column]`.
    """

    columns: tuple[str, ...]
    weights: FloatArray
    means: FloatArray
    covariances: FloatArray

    def predict(self, table: Any) -> Any:
        """Assign each row to its most likely cluster. This needs no other site.

        Args:
            table: A table or file that has the mixture's `columns`.

        Returns:
            The table with the added column `cluster`, a zero-based index.

        Raises:
            OptionError: The table already has a column `cluster`.
            DataError: A column is absent or not numeric, or a value is missing or infinite.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> clinic = pl.DataFrame({"age": [19, 20, 21, 59, 60, 61]})
            >>> model = ppdm.parties.mixture([clinic] * 3, means={"age": [25, 55]}).mixture
            >>> model.predict(pl.DataFrame({"age": [62, 18]}))["cluster"].to_list()
            [1, 0]
        """
        rows = self.assign_clusters(read_points(table, self.columns))
        return restore_input_type(table, rows, added_columns=[CLUSTER_COLUMN])

    def table(self) -> pl.DataFrame:
        """Return the mixture's parameters as a table.

        Returns:
            A Polars frame with one row per cluster and column.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> clinic = pl.DataFrame({"age": [19, 20, 21, 59, 60, 61]})
            >>> ppdm.parties.mixture([clinic] * 3, means={"age": [25, 55]}).mixture.table().columns
            ['cluster', 'weight', 'column', 'mean', 'covariance_age']
        """
        cluster_count, column_count = self.means.shape
        covariances = zip(self.columns, self.covariances.reshape(-1, column_count).T, strict=True)
        return pl.DataFrame(
            {
                CLUSTER_COLUMN: np.arange(cluster_count).repeat(column_count),
                "weight": self.weights.repeat(column_count),
                "column": self.columns * cluster_count,
                "mean": self.means.ravel(),
                **{f"covariance_{name}": values for name, values in covariances},
            }
        )

    def assign_clusters(self, table: PointTable) -> pl.DataFrame:
        """Return `table.rows` with each row's most likely cluster in an added column."""
        clusters = [
            self._compute_log_densities(batch)[1].argmax(axis=0)
            for batch in self._split_into_batches(table.points)
        ]
        return table.rows.with_columns(pl.Series(CLUSTER_COLUMN, np.concatenate(clusters)))

    def run_e_step(self, points: FloatArray) -> tuple[float, FloatArray]:
        """Return the total log-likelihood and each cluster's moments. Both are sums over rows.

        A cluster's moments are the responsibility-weighted sum of the outer products of `[1, z]`,
        where `z` is a point whitened by that cluster. Whitening avoids catastrophic cancellation.
        """
        size = len(self.columns) + 1
        log_likelihood, moments = 0.0, np.zeros((len(self.means), size, size))
        for batch in self._split_into_batches(points):
            whitened, log_densities = self._compute_log_densities(batch)
            max_log_densities = log_densities.max(axis=0)
            densities = np.exp(log_densities - max_log_densities)
            totals = densities.sum(axis=0)
            log_likelihood += (max_log_densities + np.log(totals)).sum()
            responsibilities = densities / totals
            augmented = np.insert(whitened, 0, 1, axis=1)
            moments += (augmented * responsibilities[:, None]) @ augmented.swapaxes(1, 2)
        return log_likelihood, moments

    def run_m_step(self, moments: FloatArray) -> Mixture:
        """Return the maximum-likelihood mixture for the pooled `moments` of `run_e_step`."""
        sizes, factors = moments[:, 0, 0], self._compute_cholesky_factors()
        mean_moments = moments / sizes[:, None, None]
        mean_shifts = mean_moments[:, 1:, :1]
        whitened_covariances = mean_moments[:, 1:, 1:] - mean_shifts @ mean_shifts.swapaxes(1, 2)
        regularization = _VARIANCE_REGULARIZATION * np.eye(len(self.columns))
        covariances = factors @ whitened_covariances @ factors.swapaxes(1, 2) + regularization
        means = self.means + (factors @ mean_shifts)[..., 0]
        return Mixture(self.columns, sizes / sizes.sum(), means, covariances)

    def _compute_log_densities(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return whitened points `[cluster, column, row]`, and weighted log densities."""
        factors = self._compute_cholesky_factors()
        whitened = np.linalg.inv(factors) @ (points.T - self.means[..., None])
        log_normalizers = np.log(factors.diagonal(axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(
            axis=1
        )
        squared_distances = np.einsum("kcr,kcr->kr", whitened, whitened)
        return whitened, (np.log(self.weights) - log_normalizers)[:, None] - squared_distances / 2

    def _compute_cholesky_factors(self) -> FloatArray:
        try:
            return np.asarray(np.linalg.cholesky(self.covariances), np.float64)
        except np.linalg.LinAlgError:
            raise DataError(
                "A cluster's covariance is singular: within it, one column is a linear function of "
                "the others. Omit that column, scale the columns down, or use means closer to the "
                "data."
            ) from None

    def _split_into_batches(self, points: FloatArray) -> list[FloatArray]:
        return np.array_split(points, len(points) * self.means.size // _VALUES_PER_BATCH + 1)


def read_points(data: Any, columns: Sequence[str]) -> PointTable:
    """Read a table, and check that `columns` hold only finite numbers."""
    rows = read_rows(data, columns, preserve_text=True)
    if CLUSTER_COLUMN in rows.columns:
        raise OptionError(f'The table already has a column "{CLUSTER_COLUMN}". Rename it.')
    points = np.empty((rows.height, len(columns)), order="F")
    for index, name in enumerate(columns):
        column = rows[resolve_column(name, rows.columns)].rename("")
        if len(column) and not column.dtype.is_numeric():
            raise DataError(f'The column "{name}" must be numeric; got the type {column.dtype}.')
        points[:, index] = column.cast(pl.Float64).to_numpy()
        if invalid_count := np.count_nonzero(~np.isfinite(points[:, index])):
            raise DataError(
                f'{invalid_count:,} rows have a missing or infinite "{name}". Fill or drop them.'
            )
    return PointTable(rows, points)
