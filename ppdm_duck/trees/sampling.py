"""Hiding by sampling (Clifton 2000): release a sample too small to train an accurate classifier.

The bound assumes a recipient who knows the conditions of all the table's rules, and learns a rule's
class from a single row. Rules without a row in the sample must still be guessed.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ppdm_duck.errors import OptionError, RecountError
from ppdm_duck.io.columns import Names, ensure_list
from ppdm_duck.trees.constraints import RECIPIENT_SETTINGS
from ppdm_duck.trees.local import grow_tree
from ppdm_duck.trees.publishing import canonicalize_rows, create_rng
from ppdm_duck.trees.schema import infer_schema
from ppdm_duck.trees.settings import Settings
from ppdm_duck.trees.tables import read_labeled_rows, resolve_column, restore_input_type
from ppdm_duck.trees.tree import Tree
from ppdm_duck.validation import Proportion, check_count, check_proportion

_SHRINK_FACTOR = 0.8


def sample_size(table: Any, *, target: str, error: Proportion, **read_options: Any) -> int:
    """Return the largest sample size at which a classifier's expected error is at least `error`.

    Args:
        table: A dataframe, DuckDB relation or file path.
        target: The class column.
        error: The minimum error rate on the whole table, from 0 to 1.
        **read_options: `ignore`, `categorical` and `names`, as in `fit`.

    Returns:
        A number of rows, which is 0 if even one row is too many.

    Raises:
        OptionError: `error` is out of range.
        DataError: `table` lacks a named column, or has no row with a class.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"zone": list("abcd") * 5, "grade": [1, 2, 3, 4] * 5})
        >>> ppdm.trees.sample_size(table, target="grade", error=0.2)
        4
    """
    check_proportion("error", error)
    return _ErrorModel(table, target, **read_options).find_max_size(error)


def sample_error(table: Any, *, target: str, size: int, **read_options: Any) -> float:
    """Return a lower bound on the expected error of a classifier trained on `size` random rows.

    Args:
        table: A dataframe, DuckDB relation or file path.
        target: The class column.
        size: The number of rows in the sample.
        **read_options: `ignore`, `categorical` and `names`, as in `fit`.

    Returns:
        An error rate on the whole table, from 0 to 1.

    Raises:
        OptionError: `size` is not between 1 and the number of rows with a class.
        DataError: `table` lacks a named column, or has no row with a class.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"zone": list("abcd") * 5, "grade": [1, 2, 3, 4] * 5})
        >>> round(ppdm.trees.sample_error(table, target="grade", size=4), 2)
        0.21
    """
    check_count("size", size)
    model = _ErrorModel(table, target, **read_options)
    if size > model.rows.height:
        raise OptionError(
            f"size must be at most {model.rows.height:,}, the number of rows with a class; "
            f"got {size:,}."
        )
    return model.compute_expected_error(size)


def sample(
    table: Any,
    *,
    target: str,
    error: Proportion,
    seed: int | str | None = None,
    **read_options: Any,
) -> Any:
    """Draw `sample_size` random rows, or fewer if a tree fitted to them has an error below `error`.

    Args:
        table: A dataframe, DuckDB relation or file path.
        target: The class column.
        error: The minimum error rate on the whole table, from 0 to 1.
        seed: The random seed. By default the same table always gives the same sample.
        **read_options: `ignore`, `categorical` and `names`, as in `fit`.

    Returns:
        The sample, sorted by value, in the input's dataframe library.

    Raises:
        OptionError: `error` is out of range.
        DataError: `table` lacks a named column, or has no row with a class.
        RecountError: No non-empty sample has such a high error.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"zone": list("abcd") * 5, "grade": [1, 2, 3, 4] * 5})
        >>> ppdm.trees.sample(table, target="grade", error=0.2).height
        4
    """
    check_proportion("error", error)
    model = _ErrorModel(table, target, **read_options)
    permutation = create_rng(seed, model.tree).permutation(model.rows.height)
    size = model.find_max_size(error)
    while size:
        sampled_rows = model.rows[np.sort(permutation[:size])]
        trees = (model.fit_tree(sampled_rows, settings) for settings in RECIPIENT_SETTINGS)
        if all(model.measure_error(tree) >= error for tree in trees):
            return restore_input_type(table, sampled_rows)
        size = int(size * _SHRINK_FACTOR)
    raise RecountError(
        f"No sample reaches error={error}: predicting the majority class has an error of only "
        f"{model.compute_expected_error(0):.1%}. Set error well below that."
    )


class _ErrorModel:
    """A recipient's error as a function of sample size, from the class counts of each rule."""

    def __init__(
        self,
        table: Any,
        target: str,
        *,
        ignore: Names = (),
        categorical: Names = (),
        names: Sequence[str] | None = None,
    ) -> None:
        categorical_names = ensure_list(categorical)
        rows, self._target = read_labeled_rows(
            table, target, names=names, ignore=ignore, text_columns=categorical_names
        )
        self._categorical = [resolve_column(name, rows.columns) for name in categorical_names]
        self.rows = canonicalize_rows(rows)
        self.tree = self.fit_tree(self.rows, Settings())
        self._class_counts = np.array(
            [self.tree.nodes[leaf].counts for leaf in self.tree.list_leaves()]
        )

    def fit_tree(self, rows: pl.DataFrame, settings: Settings) -> Tree:
        schema = infer_schema(rows, self._target, categorical=self._categorical)
        return grow_tree(rows, schema, settings)

    def compute_expected_error(self, size: int) -> float:
        """Return the expected error if all unsampled rules are assigned the best single class."""
        row_count, rule_sizes = self.rows.height, self._class_counts.sum(axis=1)
        # The hypergeometric probability that the sample contains no row of a rule.
        log_factorials = np.append(0, np.log(np.arange(1, row_count + 1)).cumsum())
        other_rows = row_count - rule_sizes
        log_draws = log_factorials[other_rows] - log_factorials[np.maximum(other_rows - size, 0)]
        log_probability = log_draws - log_factorials[row_count] + log_factorials[row_count - size]
        p_unsampled = np.exp(log_probability) * (other_rows >= size)
        unsampled_errors = p_unsampled @ rule_sizes - (p_unsampled @ self._class_counts).max()
        # An exception to a sampled rule is misclassified unless it is in the sample itself.
        exception_counts = rule_sizes - self._class_counts.max(axis=1)
        exception_errors = (1 - size / row_count - p_unsampled) @ exception_counts
        return max(0.0, float((unsampled_errors + exception_errors) / row_count))

    def find_max_size(self, error: Proportion) -> int:
        sizes = range(1, self.rows.height + 1)
        return bisect_left(sizes, True, key=lambda size: self.compute_expected_error(size) < error)

    def measure_error(self, tree: Tree) -> float:
        predictions = tree.get_classes(tree.route_rows(self.rows))
        true_classes = self.rows[self._target].rename("").cast(predictions.dtype)
        return float((predictions != true_classes).to_numpy().mean())
