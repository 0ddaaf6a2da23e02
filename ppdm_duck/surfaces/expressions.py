"""Polars expressions on a column with one list of items per basket."""

from collections.abc import Collection
from functools import partial
from typing import Any

import polars as pl

from ppdm_duck.identity import normalize_text
from ppdm_duck.rule import Rule


class BasketExpressions:
    """The namespace `pl.col("items").ppdm`. Construct it directly for type-checked calls.

    Args:
        baskets: An expression with one list of items per basket.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> baskets = pl.DataFrame({"items": [["a", "b"], ["a"]]})
        >>> baskets.select(ppdm.BasketExpressions(pl.col("items")).support(["b"])).item()
        0.5
    """

    def __init__(self, baskets: pl.Expr) -> None:
        self._baskets = baskets

    def contains(self, pattern: Collection[Any] | Rule) -> pl.Expr:
        """Test whether each basket contains all items of `pattern`, spelled exactly as given.

        Args:
            pattern: An itemset or a `Rule`.

        Returns:
            A Boolean expression, which is false for a null basket.

        Raises:
            SecretError: `pattern` is malformed.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> baskets = pl.DataFrame({"items": [["a", "b"], ["a"]]})
            >>> baskets.select(pl.col("items").ppdm.contains(["b"])).to_series().to_list()
            [True, False]
        """
        items = _read_items(pattern)
        convert = partial(_convert_to_text, pattern_type=items.dtype)
        return _contains_all(
            self._baskets.list.eval(convert(pl.element())),
            pl.select(convert(pl.lit(items))).to_series(),
        )

    def support(self, pattern: Collection[Any] | Rule) -> pl.Expr:
        """Compute the fraction of the baskets that contain `pattern`, spelled exactly as given.

        Args:
            pattern: An itemset or a `Rule`.

        Returns:
            A scalar expression, which is 0 if there are no baskets.

        Raises:
            SecretError: `pattern` is malformed.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> baskets = pl.DataFrame({"items": [["a", "b"], ["a"]]})
            >>> baskets.select(pl.col("items").ppdm.support(["b"])).to_series().to_list()
            [0.5]
        """
        return self.contains(pattern).mean().fill_null(0)

    def degree(self, secrets: Any) -> pl.Expr:
        """Count the distinct secrets in each basket, ignoring letter case and outer whitespace.

        Args:
            secrets: Itemsets or rules, in any form that `hide` accepts.

        Returns:
            An integer expression.

        Raises:
            SecretError: `secrets` is malformed.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> baskets = pl.DataFrame({"items": [["a", "b"], ["a"]]})
            >>> baskets.select(pl.col("items").ppdm.degree([["A"], ["b"]])).to_series().to_list()
            [2, 1]
        """
        from ppdm_duck.io.patterns import read_itemsets

        itemsets = read_itemsets(secrets)
        normalized_item = _normalize_items(
            _convert_to_text(pl.element(), pattern_type=itemsets.explode().dtype)
        )
        itemsets = itemsets.list.eval(normalized_item.unique().sort()).unique()
        baskets = self._baskets.list.eval(normalized_item)
        zeros = self._baskets.is_null().cast(pl.Int64) * 0
        return pl.sum_horizontal(zeros, *(_contains_all(baskets, secret) for secret in itemsets))

    def drop(self, victims: Collection[Any] | pl.Expr) -> pl.Expr:
        """Remove `victims` from each basket, ignoring letter case and outer whitespace.

        Args:
            victims: The items to remove, or an expression with one list of them per basket.

        Returns:
            A list expression. An Enum becomes `String`, as its type would name the victims.

        Raises:
            SecretError: `victims` is malformed.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> baskets = pl.DataFrame({"items": [["a", "b"], ["a"]]})
            >>> baskets.select(pl.col("items").ppdm.drop(["A"])).to_series().to_list()
            [['b'], []]
        """
        if not isinstance(victims, pl.Expr):
            victims = pl.lit(_read_items(victims).implode()).first()
        is_victim = _normalize_items(pl.element()).is_in(
            victims.list.eval(_normalize_items(pl.element()))
        )
        remaining = self._baskets.list.filter(~is_victim.fill_null(False))
        return remaining.pipe_with_dtype(_remove_traces)


def _remove_traces(baskets: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Return filtered `baskets` without the removed items in their buffers or their type."""
    from ppdm_duck.io.compaction import compact_column

    # An Enum type lists the removed items, and an expression's type cannot depend on the data.
    if isinstance(dtype, pl.List) and dtype.inner == pl.Enum:
        dtype = pl.List(pl.String)
    return baskets.cast(dtype).map_batches(compact_column, dtype, is_elementwise=True)


def _read_items(pattern: Collection[Any] | Rule) -> pl.Series:
    from ppdm_duck.io.patterns import read_itemsets

    return read_itemsets([pattern]).explode()


def _contains_all(baskets: pl.Expr, items: pl.Series) -> pl.Expr:
    conditions = [baskets.list.contains(item) for item in items]
    return pl.all_horizontal(conditions).fill_null(False)


def _convert_to_text(items: pl.Expr, pattern_type: pl.DataType) -> pl.Expr:
    """Cast `items` to text, without trailing zeros if `pattern_type` is numeric: 1 matches 1.0."""
    text = items.cast(pl.String)
    return text.str.replace(r"\.0*$|(\.\d*[1-9])0+$", "$1") if pattern_type.is_numeric() else text


def _normalize_items(items: pl.Expr) -> pl.Expr:
    return normalize_text(items.cast(pl.String))
