"""The public functions of `ppdm.randomize`."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ppdm_duck.counting.baskets import Baskets
from ppdm_duck.counting.tables import read_source
from ppdm_duck.engine.session import open_session
from ppdm_duck.engine.steps import create_frame_step
from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.io import dataframes
from ppdm_duck.io.columns import BASKET, ITEM, ColumnOptions, Layout, Names, ensure_list
from ppdm_duck.io.source_reader import open_source
from ppdm_duck.options import document_options
from ppdm_duck.randomize.additive import Bounds, build_column_noises
from ppdm_duck.randomize.basket_noise import Privacy, compute_privacy
from ppdm_duck.randomize.histogram import compute_bin_edges, correct_values, estimate_histogram
from ppdm_duck.randomize.inputs import get_finite_values, read_public_items, resolve_column_names
from ppdm_duck.randomize.options import (
    AdditiveNoiseOptions,
    EstimateQuery,
    HistogramMethod,
    HistogramOptions,
    NoiseDistribution,
)
from ppdm_duck.randomize.response import RandomizedResponse
from ppdm_duck.randomize.secure_random import SecureRandom
from ppdm_duck.randomize.steps import (
    UnlistedPolicy,
    build_estimation_plan,
    build_randomization_plan,
    get_public_item_column,
    reject_derived_items,
)
from ppdm_duck.trees import Tree, fit
from ppdm_duck.trees.tables import read_labeled_rows, read_rows, restore_input_type
from ppdm_duck.validation import Proportion


@document_options(RandomizedResponse)
def baskets(
    data: Any,
    items: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    epsilon: float | None = None,
    retain: float | None = None,
    insert: float | None = None,
    cutoff: int | None = None,
    max_items: int | None = None,
    unlisted: UnlistedPolicy = "error",
    seed: int | str | None = None,
) -> Any:
    """Apply randomized response to baskets.

    Set the noise with `epsilon`; with `retain` and `insert`; or with `cutoff`, `insert` and
    `max_items`.

    Args:
        data: A table or file of baskets.
        items: The public item list: a Python list, or a table or file with the data's item column.
            Never derive it from `data`: a listed item would then prove that a basket contained it.
        basket: The column or columns that identify a basket.
        item: The item column, or the item columns of a one-hot table.
        layout: `"rows"`, `"lists"`, `"onehot"` or `"lines"`. Detected by default.
        **options
        unlisted: `"error"` or `"drop"`, for an item of `data` that is not in `items`.
        seed: For tests only. Anyone who knows or guesses it can remove the noise.

    Returns:
        A table of the same type as `data`, with rows of `basket` and `item`. Baskets are shuffled
        and renumbered from 1. An empty basket has one row with a null item.

    Raises:
        OptionError: The noise options are invalid or incomplete.
        DataError: An input cannot be read, an item is unlisted, or a basket exceeds `max_items`.
        TooLargeError: The noise would add more than 200 million rows.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> lines = pl.DataFrame({"basket": [7, 7, 9], "item": ["a", "b", "a"]})
        >>> noisy = ppdm.randomize.baskets(lines, ["a", "b", "c"], epsilon=2)
        >>> sorted(set(noisy["basket"]))
        [1, 2]
    """
    response = RandomizedResponse(epsilon, retain, insert, cutoff, max_items)
    columns = reject_derived_items(ColumnOptions(basket, item, layout))
    public_items = Baskets(
        create_frame_step(read_public_items(items, get_public_item_column(columns)).to_frame())
    )
    true_baskets = read_source(open_source(data, columns)).baskets
    with open_session("Randomizing") as sql:
        plan = build_randomization_plan(true_baskets, public_items, response, seed, unlisted)
        return dataframes.convert_to_input_type(data, sql.fetch_frame(plan))


@document_options(RandomizedResponse)
def privacy(
    items: Any,
    *,
    item: str = ITEM,
    epsilon: float | None = None,
    retain: float | None = None,
    insert: float | None = None,
    cutoff: int | None = None,
    max_items: int | None = None,
) -> Privacy:
    """Compute the privacy level of `baskets` with the same options.

    Args:
        items: The public item list, as for `baskets`.
        item: The item column, if `items` is a table or file.
        **options

    Returns:
        A named tuple of `epsilon_per_item` and `epsilon_per_basket`. Both are exact, except that
        the second is an upper bound with `cutoff` and fewer than `2 * max_items` items.

    Raises:
        OptionError: The noise options are invalid or incomplete.
        DataError: `items` is empty or cannot be read.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.randomize.privacy(["a", "b", "c"], epsilon=2)
        Privacy(epsilon_per_item=2.0, epsilon_per_basket=6.0)
    """
    response = RandomizedResponse(epsilon, retain, insert, cutoff, max_items)
    return compute_privacy(response, len(read_public_items(items, item)))


@document_options(RandomizedResponse, EstimateQuery)
def itemsets(
    noisy: Any,
    *,
    basket: Names | None = BASKET,
    item: Names = ITEM,
    layout: Layout | None = None,
    epsilon: float | None = None,
    retain: float | None = None,
    insert: float | None = None,
    cutoff: int | None = None,
    max_items: int | None = None,
    min_support: Proportion | None = None,
    min_count: int | None = None,
    max_len: int | None = None,
    level: float = 0.95,
) -> Any:
    """Estimate the frequent itemsets of the true baskets from randomized ones.

    The noise options must equal those that were passed to `baskets`.

    Args:
        noisy: The result of `baskets`, including its rows with a null item.
        basket: The column or columns that identify a basket.
        item: The item column, or the item columns of a one-hot table.
        layout: `"rows"`, `"lists"`, `"onehot"` or `"lines"`. Detected by default.
        **options

    Returns:
        A table of the same type as `noisy`, with each `itemset` whose estimate, and that of every
        subset, reaches the threshold. `count` and `support` are unbiased estimates.
        `standard_error` is that of `support`, from the noise alone. `support_low` and
        `support_high` are a normal confidence interval, clipped to [0, 1].

    Raises:
        OptionError: An option is invalid, there is no threshold, or `max_len` exceeds `cutoff`.
        DataError: `noisy` cannot be read.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> lines = pl.DataFrame({"basket": range(1000), "item": "a"})
        >>> noisy = ppdm.randomize.baskets(lines, ["a", "b"], epsilon=2)
        >>> ppdm.randomize.itemsets(noisy, epsilon=2, min_support=0.5)["itemset"].to_list()
        [['a']]
    """
    response = RandomizedResponse(epsilon, retain, insert, cutoff, max_items)
    query = EstimateQuery(min_support, min_count, max_len, level)
    table = read_source(
        open_source(noisy, reject_derived_items(ColumnOptions(basket, item, layout)))
    )
    with open_session("Estimating") as sql:
        return dataframes.convert_to_input_type(
            noisy, sql.fetch_frame(build_estimation_plan(table.baskets, response, query))
        )


@document_options(AdditiveNoiseOptions)
def numbers(
    table: Any,
    *,
    bounds: Bounds,
    noise: NoiseDistribution = "laplace",
    epsilon: float | None = None,
    spread: float | None = None,
    keep: Names = (),
    seed: int | str | None = None,
    names: Sequence[str] | None = None,
) -> Any:
    """Add noise to numeric columns.

    Args:
        table: A table or file.
        bounds: The public range `(low, high)` of each column that gets noise. Values are clamped
            to it first.
        **options
        keep: Columns to release without any noise.
        seed: For tests only. Anyone who knows or guesses it can remove the noise.
        names: The column names of a text file without a header.

    Returns:
        A table of the same type as `table`, with only the columns of `bounds` and `keep`, and
        with shuffled rows.

    Raises:
        OptionError: An option is invalid, or a column is in both `bounds` and `keep`.
        DataError: A column is missing, or one in `bounds` has a value that is not a finite number.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> people = pl.DataFrame({"name": ["Ada", "Bo"], "age": [36, 71]})
        >>> ppdm.randomize.numbers(people, bounds={"age": (0, 100)}, epsilon=4).columns
        ['age']
    """
    noises = build_column_noises(bounds, AdditiveNoiseOptions(noise, epsilon, spread))
    rows = read_rows(table, list(noises), names=names, text_columns=ensure_list(keep))
    noisy_names = resolve_column_names(noises, rows.columns)
    released_names = [*noisy_names, *resolve_column_names(ensure_list(keep), rows.columns)]
    if len(set(released_names)) < len(released_names):
        raise OptionError(f"bounds and keep must name each column once; got {released_names}.")
    rows = rows[[name for name in rows.columns if name in released_names]]
    if seed is not None:  # A seeded result must not depend on the input's row order.
        rows = rows.sort(pl.all())
    rng = SecureRandom(seed)
    rows = rows[rng.draw_permutation(rows.height)]
    rows = rows.with_columns(
        pl.Series(name, column_noise.perturb_values(get_finite_values(rows, name), rng))
        for name, column_noise in zip(noisy_names, noises.values(), strict=True)
    )
    return restore_input_type(table, rows, added_columns=noisy_names)


@document_options(AdditiveNoiseOptions, HistogramOptions)
def distribution(
    noisy: Any,
    *,
    bounds: Bounds,
    noise: NoiseDistribution = "laplace",
    epsilon: float | None = None,
    spread: float | None = None,
    bins: int = 20,
    method: HistogramMethod = "em",
) -> Any:
    """Estimate the histogram of each column's true values from noisy ones.

    The bounds and the noise options must equal those that were passed to `numbers`.

    Args:
        noisy: The result of `numbers`.
        bounds: The public range `(low, high)` of each column to estimate.
        **options

    Returns:
        A table of the same type as `noisy`, with one row per `column` and bin: its edges `low`
        and `high`, and the estimated `share` of the true values.

    Raises:
        OptionError: An option is invalid.
        DataError: `noisy` is empty, lacks a column, or has a value that is not a finite number.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> options = {"bounds": {"age": (0, 100)}, "epsilon": 20}
        >>> noisy = ppdm.randomize.numbers(pl.DataFrame({"age": [75] * 1000}), **options)
        >>> ppdm.randomize.distribution(noisy, bins=2, **options)["share"].round(1).to_list()
        [0.0, 1.0]
    """
    noises = build_column_noises(bounds, AdditiveNoiseOptions(noise, epsilon, spread))
    options = HistogramOptions(bins, method)
    rows = read_rows(noisy, list(noises))
    if rows.is_empty():
        raise DataError("noisy has no rows, so no distribution can be estimated.")
    histograms = []
    for name, column_noise in noises.items():
        edges = compute_bin_edges(column_noise, bins)
        fractions = estimate_histogram(get_finite_values(rows, name), column_noise, options)
        histograms.append(
            pl.DataFrame({"column": name, "low": edges[:-1], "high": edges[1:], "share": fractions})
        )
    return dataframes.convert_to_input_type(noisy, pl.concat(histograms))


@document_options(AdditiveNoiseOptions, HistogramOptions, exclude=["method"])
def tree(
    noisy: Any,
    *,
    target: str,
    bounds: Bounds,
    noise: NoiseDistribution = "laplace",
    epsilon: float | None = None,
    spread: float | None = None,
    bins: int = 20,
    ignore: Names = (),
    categorical: Names = (),
    min_branch: int | None = None,
    max_depth: int | None = None,
) -> Tree:
    """Fit a decision tree for true values from noisy ones (ByClass, Agrawal and Srikant 2000).

    It estimates each column's histogram per class, corrects the values to match it, and splits at
    bin edges. The bounds and the noise options must equal those that were passed to `numbers`.

    Args:
        noisy: The result of `numbers`, with `target` among its `keep` columns.
        target: The class column.
        bounds: The public range `(low, high)` of each noisy column.
        **options
        ignore: Columns to exclude.
        categorical: Numeric columns to treat as categories.
        min_branch: As for `trees.fit`.
        max_depth: As for `trees.fit`.

    Returns:
        A `trees.Tree` that predicts from true values.

    Raises:
        OptionError: An option is invalid, or `target` is in `bounds`.
        DataError: A column is missing, or one in `bounds` has a value that is not a finite number.

    Example:
        >>> import ppdm_duck as ppdm, polars as pl
        >>> people = pl.DataFrame({"age": [20, 80] * 500, "group": ["young", "old"] * 500})
        >>> options = {"bounds": {"age": (0, 100)}, "epsilon": 20}
        >>> noisy = ppdm.randomize.numbers(people, keep="group", **options)
        >>> tree = ppdm.randomize.tree(noisy, target="group", bins=2, **options)
        >>> tree.predict(people.head(2))["prediction"].to_list()
        ['young', 'old']
    """
    noises = build_column_noises(bounds, AdditiveNoiseOptions(noise, epsilon, spread))
    options = HistogramOptions(bins, "em")
    rows, target = read_labeled_rows(
        noisy, target, ignore=ignore, text_columns=ensure_list(categorical)
    )
    noises = dict(zip(resolve_column_names(noises, rows.columns), noises.values(), strict=True))
    if target in noises:
        raise OptionError(f"bounds must not include target={target!r}: classes get no noise.")
    # Equal noisy values can be assigned to different bins. Sort, so that row order does not decide.
    rows_by_class = rows.sort(pl.all()).partition_by(pl.selectors.by_name(target))
    corrected_rows = pl.concat(
        class_rows.with_columns(
            pl.Series(
                name, correct_values(get_finite_values(class_rows, name), column_noise, options)
            )
            for name, column_noise in noises.items()
        )
        for class_rows in rows_by_class
    )
    cut_points = {
        name: compute_bin_edges(column_noise, bins)[1:-1].tolist()
        for name, column_noise in noises.items()
    }
    return fit(
        corrected_rows,
        target=target,
        categorical=categorical,
        cuts=cut_points,
        min_branch=min_branch,
        max_depth=max_depth,
    )
