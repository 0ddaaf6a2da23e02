"""A query that rechecks the constraints in plain DuckDB, formatted for an auditor to read.

It shares no SQL with the audit, so that it is an independent verification.
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from textwrap import indent
from typing import Any

from ppdm_duck.auditing.audit import Audit
from ppdm_duck.auditing.report.constraints import (
    Grouping,
    RatioLimit,
    RegroupingKey,
    list_failed_regroupings,
)
from ppdm_duck.counting.taxonomy import GeneralizedBaskets
from ppdm_duck.engine.steps import Step, quote_identifier, quote_literal
from ppdm_duck.hiding.options import HidingConstraints
from ppdm_duck.identity import WHITESPACE, build_normalization_sql
from ppdm_duck.io.columns import UNKNOWN_COLUMN, ColumnOptions, match_column_names
from ppdm_duck.io.source import Source
from ppdm_duck.io.table_layout import build_bin_label_sql
from ppdm_duck.validation import Proportion, format_sql_decimal

_HEADER = """\
-- Lists each violated limit in the table `released`. No rows: the constraints hold in its baskets.
"""
_REGROUPING_NOTE = """\
-- It does not search for other columns that, taken as the basket id, bring a secret back.
-- `ppdm audit` does that, and this query recounts only the regroupings that failed there.
"""
_REGROUPED = """\
union all
-- The same count with other columns as the basket id.
select * replace ({slice} as slice) from (
{query}
)
"""
_QUERY = """\
with {definitions},
records as materialized (
    select
{records}
    from released
),
cells as (
    select basket, item{cast} as item, is_certain
    from (select basket, unnest(items) as item, true as is_certain from records{unknowns})
    where item is not null and basket is not null
),
listed_items as (
    select itemset, unnest(itemset) as item from {itemsets}
),
-- An item is the same in any letter case, outer spacing and Unicode composition, and with any
-- zeros at the end of a fraction.
normalized as (
    select item, {normalization} as normalized_item
    from (select item from cells union select item from listed_items)
),
lines as (
    select basket, normalized_item, bool_or(is_certain) as is_certain
    from cells join normalized using (item)
    group by all
),{generalized}
-- A slice is a group of baskets, and the whole release has the name ''.
-- A count under `min_count` is exempt.
memberships as (
{memberships}
),
-- Only baskets that have an item count.
sizes as (
    select slice, min(min_count) as min_count, count(distinct basket) as baskets
    from memberships
    where basket in (select basket from lines)
    group by slice
),
itemset_items as (
    select distinct itemset, normalized_item from listed_items join normalized using (item)
),
supporting_baskets as (
    select itemset, basket, bool_and(is_certain) as is_certain
    from itemset_items join {lines} using (normalized_item)
    group by itemset, basket
    having count(*) = (
        select count(*) from itemset_items as required
        where required.itemset = itemset_items.itemset
    )
),
counts as (
    select
        itemset,
        slice,
        count(distinct basket) filter (is_certain) as count,
        count(distinct basket) as possible
    from supporting_baskets join memberships using (basket)
    group by itemset, slice
),
-- The highest count that satisfies each limit.
checks as (
{checks}
)
select distinct itemset as secret, nullif(slice, '') as slice, measure, count, highest
from checks
where count > highest"""
_SUPPORT_CHECK = """\
select itemset, slice, 'support' as measure, count,
    greatest(min_count, ceil({threshold}))::bigint - 1 as highest
from secrets join counts using (itemset) join sizes using (slice)"""
_RATIO_CHECK = """\
-- The last factor keeps rounding from failing an exact tie.
select ratio_limits.itemset, whole.slice, measure, whole.count,
    greatest(
        min_count - 1,
        floor(ratio * baskets * product(part.count / baskets) * (1 + 1e-12))
    )::bigint as highest
from ratio_limits
cross join unnest(factors) as each_factor(factor)
join counts as whole on whole.itemset = ratio_limits.itemset
join counts as part on part.itemset = factor and part.slice = whole.slice
join sizes on sizes.slice = whole.slice
group by ratio_limits.itemset, measure, ratio, factors,
    whole.slice, whole.count, min_count, baskets\
"""
_DISCLOSURE_CHECK = """\
select itemset, slice, 'disclosure' as measure, count, highest
from disclosed join counts using (itemset)"""
_CONFIDENCE_CHECK = """\
select rules.itemset, whole.slice, 'rule' as measure, whole.count,
    greatest(
        min_count, ceil({threshold}), ceil({confidence} * part.possible::decimal(13, 0))
    )::bigint - 1 as highest
from rules
join counts as whole on whole.itemset = rules.itemset
join sizes on sizes.slice = whole.slice
left join counts as part on part.itemset = rules.antecedent and part.slice = whole.slice"""
_GENERALIZED = """
-- A basket contains a category if it contains any item under it.
{categories},
generalized as (
    from lines
    union
    select basket, category, is_certain from lines join categories using (normalized_item)
),"""
_CATEGORIES = """
select distinct normalized_item, normalized_ancestor as category
from $ancestry
where normalized_item <> category and category in (select normalized_item from $distinct_items)
order by all
"""
_PREDICTED_QUERY = (
    "select 'Only mining finds the rules that predict an item: use ppdm audit.' as unchecked;\n"
)
_NO_CHECKS = "select *, null as measure, count as highest from counts"


def build_recheck_sql(
    audit: Audit[Any], ratio_limits: Sequence[Sequence[RatioLimit]], groupings: Sequence[Grouping]
) -> str:
    """Return the query. It omits the groupings by columns that were not released."""
    if audit._constraints.predicted:
        return _PREDICTED_QUERY
    groupings = [grouping for grouping in groupings if grouping.is_released]
    secrets, item_type = _fetch_secret_literals(audit)
    constraints, itemsets, checks = audit._constraints, "secrets", []
    released = audit._sources[1]
    secret_list = _format_multiline_list(secrets)
    definitions = [f"secrets as (\n    select unnest({secret_list}::varchar[][]) as itemset\n)"]
    if constraints.hidden_by != "support" and secrets:
        sides = (
            _format_string_list(map(str, side or ()))
            for side in audit._verdicts["antecedent"].to_list()
        )
        rules = (
            f"{secret}, {side}::varchar[]" for secret, side in zip(secrets, sides, strict=True)
        )
        definitions.append(_build_values_cte("rules(itemset, antecedent)", rules))
        confidence = _format_decimal(constraints.min_confidence or 0)
        checks.append(
            _CONFIDENCE_CHECK.format(
                threshold=_build_threshold_sql(constraints), confidence=confidence
            )
        )
        itemsets = "(from secrets union select antecedent from rules)"
    elif constraints.has_threshold:
        checks.append(_SUPPORT_CHECK.format(threshold=_build_threshold_sql(constraints)))
    if any(ratio_limits):
        rows = (
            f"{secret}, '{limit.measure}', {limit.ratio!r}::double, "
            + _format_list(map(_format_string_list, limit.factors))
            for secret, limits in zip(secrets, ratio_limits, strict=True)
            for limit in limits
        )
        definitions.append(
            "-- A secret's support is at most `ratio` times the product of its factors' supports.\n"
            + _build_values_cte("ratio_limits(itemset, measure, ratio, factors)", rows)
        )
        checks.append(_RATIO_CHECK)
        itemsets = "(from secrets union select unnest(factors) from ratio_limits)"
    if secrets and not (constraints.has_threshold or constraints.has_ratio_limits):
        thresholds = zip(secrets, audit._verdicts["threshold"], strict=True)
        rows = (f"{secret}, {threshold - 1}" for secret, threshold in thresholds)
        definitions.append(
            "-- The part of each secret's count in the original that may remain.\n"
            + _build_values_cte("disclosed(itemset, highest)", rows)
        )
        checks.append(_DISCLOSURE_CHECK)
    categories = _build_categories_cte(audit)
    format_query = partial(
        _QUERY.format,
        generalized=_GENERALIZED.format(categories=categories) if categories else "",
        lines="generalized" if categories else "lines",
        definitions=",\n".join(definitions),
        unknowns="\n        union all select basket, unnest(unknowns), false from records"
        * released.is_blocked,
        normalization=build_normalization_sql("item", whitespace=_format_string(WHITESPACE)),
        # A release may come in another format, in which the item 7 has become 7.0.
        cast="::varchar" if item_type == "VARCHAR" else f"::{item_type.lower()}::varchar",
        itemsets=itemsets,
        checks=indent("\nunion all\n".join(checks or [_NO_CHECKS]), " " * 4),
    )

    def build_query(groupings: Sequence[Grouping], key: RegroupingKey | None = None) -> str:
        memberships = indent(_build_memberships_query(groupings), " " * 4)
        return format_query(
            records=_build_record_columns(released, groupings, key), memberships=memberships
        )

    query = f"{build_query(groupings)}\n"
    if keys := list_failed_regroupings(audit):
        query = f"select * from (\n{query})\n" + "".join(
            _REGROUPED.format(slice=_format_string(key.slice), query=build_query([], key))
            for key in keys
        )
    note = "" if audit._comparison.regrouping is None else _REGROUPING_NOTE
    return f"{_HEADER}{note}{query}order by all;\n"


def _fetch_secret_literals(audit: Audit[Any]) -> tuple[list[str], str]:
    """Return each secret as a SQL list of strings, and the type of the original's items."""
    matches = audit._comparison.original_matches
    inputs = {"patterns": matches.patterns.rows, "lines": matches.baskets.without_ancestors.lines}
    secrets, item_type = audit._fetch_frames(
        Step("secrets", "select itemset::varchar[] from $patterns order by position", inputs),
        Step("item_type", "select typeof((select item from $lines limit 1))", inputs),
    )
    return [_format_string_list(items) for (items,) in secrets.rows()], item_type.item()


def _build_categories_cte(audit: Audit[Any]) -> str | None:
    """Return a CTE with the items under each category that a secret names, if there are any."""
    matches = audit._comparison.original_matches
    if not isinstance(baskets := matches.baskets, GeneralizedBaskets):
        return None
    inputs = {
        "ancestry": baskets.ancestry,
        "distinct_items": matches.patterns.distinct_items,
    }
    [links] = audit._fetch_frames(Step("categories", _CATEGORIES, inputs))
    rows = [", ".join(map(_format_string, row)) for row in links.rows()]
    return _build_values_cte("categories(normalized_item, category)", rows) if rows else None


def _build_threshold_sql(constraints: HidingConstraints) -> str:
    if constraints.min_support is None:
        basket_count = "(select baskets from sizes where slice = '')"
        return f"{constraints.min_count} * baskets / {basket_count}"
    return f"{_format_decimal(constraints.min_support)} * baskets::decimal(13, 0)"


def _format_decimal(fraction: Proportion) -> str:
    return format_sql_decimal(fraction).rstrip("0").rstrip(".")


def _build_record_columns(
    released: Source, groupings: Sequence[Grouping], key: RegroupingKey | None = None
) -> str:
    """Return a select list of `basket`, `items`, a label for each grouping, and any `unknowns`.

    With a `key`, its columns are the basket. Where one is blank, that is the release's own basket,
    or null if the key drops nulls.
    """
    columns = released.columns
    keys = [_quote_column(name) for name in columns.basket_columns] or ["row_number() over ()"]
    basket = keys[0] if len(keys) == 1 else f"row({', '.join(keys)})"
    if key is not None:
        texts = [f"nullif(lower(trim({_quote_column(name)}::varchar)), '')" for name in key.columns]
        if columns.basket_columns:
            texts = [f"min({text}) over (partition by {basket})" for text in texts]
        label = "\n            || '|' || ".join(texts)
        basket = label if key.drops_nulls else f"coalesce('=' || {label}, '#' || {basket})"
    if columns.layout == "onehot":
        flags = (
            f"if({_quote_column(name)}::boolean, {_format_string(name)}, null)"
            for name in columns.item_columns
        )
        items = _format_multiline_list(flags, depth=2)
    elif columns.layout == "table":
        items = _format_multiline_list(
            (_build_item_sql(name, columns) for name in columns.item_columns), depth=2
        )
    else:
        items = _quote_column(columns.item_columns[0])
        items = f"[{items}]" if columns.layout == "rows" else items
    labels = [
        f"{_build_label_sql(grouping.columns)} as slice_{number}"
        for number, grouping in enumerate(groupings, 1)
    ]
    if released.is_blocked:
        unknown = _quote_column(UNKNOWN_COLUMN)
        labels.append(f"{f'[{unknown}]' if columns.layout == 'rows' else unknown} as unknowns")
    return ",\n".join(
        " " * 8 + selected for selected in [f"{basket} as basket", f"{items} as items", *labels]
    )


def _build_memberships_query(groupings: Sequence[Grouping]) -> str:
    """Return a query that pairs each basket with each of its groups."""
    groups = (
        f"union select basket, slice_{number}, {grouping.least_count} from records"
        for number, grouping in enumerate(groupings, 1)
    )
    return "\n".join(["select basket, '' as slice, 1 as min_count from records", *groups])


def _build_item_sql(name: str, columns: ColumnOptions) -> str:
    """Return the item expression for a column of `layout="table"`."""
    for binned, edges in (columns.bins or {}).items():
        if match_column_names(binned, [name]):
            number = f"nullif(try_cast({_quote_column(name)}::varchar as double), 'nan')"
            return f"{_format_string(f'{name}=')} || {build_bin_label_sql(number, edges)}"
    value = f"nullif(trim({_quote_column(name)}::varchar, {_format_string(WHITESPACE)}), '')"
    return rf"{_format_string(f'{name}=')} || regexp_replace({value}, '^(-?\d+)\.0+$', '\1')"


def _build_label_sql(names: Sequence[str]) -> str:
    return "\n            || ', ' || ".join(
        f"{_format_string(name)} || coalesce(' = ' || {_quote_column(name)}::varchar, ' is null')"
        for name in names
    )


def _quote_column(name: str) -> str:
    return f"released.{quote_identifier(name)}"


def _build_values_cte(signature: str, rows: Iterable[str]) -> str:
    """Return a CTE with the distinct `rows`."""
    row_lines = ",\n".join(f"        ({row})" for row in dict.fromkeys(rows))
    return f"{signature} as (\n    values\n{row_lines}\n)"


def _format_multiline_list(elements: Iterable[str], depth: int = 1) -> str:
    """Return a SQL list with one element per line."""
    line_start = "\n" + "    " * depth
    return "[" + ",".join(f"{line_start}    {element}" for element in elements) + f"{line_start}]"


def _format_list(elements: Iterable[str]) -> str:
    """Return a SQL list on one line."""
    return f"[{', '.join(elements)}]"


def _format_string_list(items: Iterable[str]) -> str:
    """Return a SQL list of strings."""
    return _format_list(map(_format_string, items))


def _format_string(text: str) -> str:
    """Return a string expression without invisible characters, so that it can be copied."""
    unprintable = "".join({character for character in text if not character.isprintable()})
    if not unprintable:
        return quote_literal(text)
    pieces = filter(None, re.split(f"([{re.escape(unprintable)}])", text))
    return " || ".join(
        quote_literal(piece) if piece.isprintable() else f"chr({ord(piece)})" for piece in pieces
    )
