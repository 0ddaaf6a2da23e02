"""Selects the rules to draw: the best by a measure, with the sensitive ones marked."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from ppdm_duck.errors import DataError, OptionError, SecretError
from ppdm_duck.identity import normalize_text
from ppdm_duck.io.patterns import read_itemsets
from ppdm_duck.io.rules import RULE_SIDES, read_rule_columns
from ppdm_duck.kernels.list_columns import flatten_list_column, to_ragged_array
from ppdm_duck.kernels.ragged import NO_ITEM
from ppdm_duck.mining.measures import is_higher_better
from ppdm_duck.validation import check_count

_STRING_LIST = pl.List(pl.String)


@dataclass(frozen=True)
class RankedRules:
    """The rules to draw.

    Attributes:
        rows: Best first, with both sides as text, `support`, `confidence`, `score` and `is_secret`.
        measure: The name of the column that became `score`.
        rule_count: The number of rules before selection.
        sensitive_count: How many of those contain a secret, or None if no secrets were given.
    """

    rows: pl.DataFrame
    measure: str
    rule_count: int
    sensitive_count: int | None

    @property
    def caption(self) -> str:
        """A title that says how many rules are drawn and how many are omitted."""
        drawn_count, marked_count = self.rows.height, self.rows["is_secret"].sum()
        if drawn_count == self.rule_count:
            caption = {0: "No rules", 1: "1 rule"}.get(drawn_count, f"{drawn_count:,} rules")
        elif self.sensitive_count and marked_count < drawn_count:
            marked_text = f"{marked_count:,}"
            if marked_count < self.sensitive_count:
                marked_text += f" of {self.sensitive_count:,}"
            return (
                f"Top {drawn_count - marked_count:,} of {self.rule_count - self.sensitive_count:,} "
                f"rules by {self.measure}, and {marked_text} more with a secret"
            )
        else:
            caption = f"Top {drawn_count:,} of {self.rule_count:,} rules by {self.measure}"
        if self.sensitive_count is None or not drawn_count:
            return caption
        return f"{caption}, {marked_count:,} with a secret"


def rank_rules(rules: Any, secrets: Any, measure: str, top: int, max_top: int) -> RankedRules:
    """Select the `top` rules, reserving up to a third for sensitive rules whatever their score."""
    check_count("top", top or 0)
    if top > max_top:
        raise OptionError(f"top must be at most {max_top:,} for this plot; got {top:,}.")
    if not isinstance(measure, str):
        raise OptionError(f"rank_by must name one column, such as 'lift'; got {measure!r}.")
    input_rules = read_rule_columns(rules, ["support", "confidence", measure])
    if pl.List(pl.Binary) in input_rules.dtypes:
        raise DataError("The rules' items are bytes, which cannot be drawn. Convert them to text.")
    if input_rules.select(
        pl.any_horizontal(pl.col(RULE_SIDES).list.drop_nulls().list.len().fill_null(0) == 0).any()
    ).item():
        raise DataError("A rule lacks a side. Give every rule an antecedent and a consequent.")
    rows = input_rules.select(
        pl.col(RULE_SIDES).list.drop_nulls().list.sort().cast(_STRING_LIST),
        "support",
        "confidence",
        score=input_rules[measure],
        is_secret=False if secrets is None else _contains_secret(input_rules, secrets),
    )
    sort_keys = ["score", "support", "confidence", *RULE_SIDES]
    rows = rows.sort(
        sort_keys, descending=[is_higher_better(measure), True, True, False, False], nulls_last=True
    )
    is_reserved = pl.col("is_secret") & (pl.col("is_secret").cum_sum() <= (top + 2) // 3)
    selected = rows.filter(is_reserved | ((~is_reserved).cum_sum() <= top - is_reserved.sum()))
    sensitive_count = None if secrets is None else int(rows["is_secret"].sum())
    return RankedRules(selected, measure, rows.height, sensitive_count)


def _contains_secret(rules: pl.DataFrame, secrets: Any) -> pl.Series:
    """Return whether each rule's two sides together contain a secret, ignoring case."""
    from ppdm_duck.kernels.matching import contains_any

    secret_itemsets = read_itemsets(secrets)
    if (secret_itemsets.list.len() == 0).any() or flatten_list_column(secret_itemsets)[
        1
    ].has_nulls():
        raise SecretError("A secret is empty or holds a null. Give every secret its items.")
    normalize_item = normalize_text(pl.element().cast(pl.String))
    secret_itemsets = secret_itemsets.list.eval(normalize_item)
    secret_items = flatten_list_column(secret_itemsets)[1].unique()
    encode_item = pl.element().replace_strict(
        secret_items, range(len(secret_items)), default=NO_ITEM, return_dtype=pl.Int32
    )
    rule_items = rules.select(pl.concat_list(RULE_SIDES).list.eval(normalize_item)).to_series()
    baskets, patterns = (
        to_ragged_array(lists.list.eval(encode_item)) for lists in (rule_items, secret_itemsets)
    )
    return pl.Series(contains_any(baskets, patterns, len(secret_items)))
