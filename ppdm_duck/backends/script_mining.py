"""Mining as a static SQL script: one step per itemset length, and one query per rule split."""

from collections.abc import Sequence
from itertools import combinations

from ppdm_duck.backends.dialects import build_item_sort_key
from ppdm_duck.backends.remote_table import RemoteTable
from ppdm_duck.backends.sql_mining import SqlLevel
from ppdm_duck.engine.steps import Sql, Step, load_materialized, load_view, union_steps
from ppdm_duck.errors import OptionError
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from ppdm_duck.validation import format_sql_decimal

MAX_ITEMSET_LENGTH = 20
MAX_RULE_LENGTH = 7  # 240 joins


def build_mining_script_step(table: RemoteTable, query: ItemsetQuery, dialect: str) -> Step:
    """Return the step with the itemsets or rules of `query`, which must have a `max_len`."""
    min_length, max_length = (
        (2, MAX_RULE_LENGTH) if isinstance(query, RuleQuery) else (1, MAX_ITEMSET_LENGTH)
    )
    if query.max_len is None or not min_length <= query.max_len <= max_length:
        raise OptionError(
            f"max_len must be from {min_length} to {max_length}, since a script has one step per "
            f"length; got {query.max_len!r}."
        )
    basket_count = table.baskets.count
    typed_item = table.get_raw_column_sql(table.columns.item_columns[0])
    first_level = SqlLevel.build_first(
        table.cells,
        query.build_threshold_step(basket_count),
        typed_item,
        build_item_sort_key(dialect),
    )
    levels = _expand_levels(first_level, query.max_len)
    lengths = range(max(query.min_len, min_length), query.max_len + 1)
    if not isinstance(query, RuleQuery):
        return union_steps(
            *(
                load_view(
                    "backends/mining/itemsets",
                    level_itemsets=levels[length],
                    item_list=_build_item_list(range(length)),
                    basket_count=basket_count,
                )
                for length in lengths
            )
        )
    return union_steps(
        *(
            _build_rules_step(levels, length, consequent, query, basket_count)
            for length in lengths
            for consequent_length in range(
                1, min(length - 1, query.max_consequent_len or length) + 1
            )
            for consequent in combinations(range(length), consequent_length)
        )
    )


def _expand_levels(level: SqlLevel, max_len: int) -> dict[int, Step]:
    """Return the frequent itemsets by length, with `code_N` and `item_N` for each index N."""
    items = level.frequent
    template = "select code as itemset, count, code as code_0, typed_item as item_0 from $items"
    levels = {1: Step("single_items", template, {"items": items})}
    for last_index in range(1, max_len):
        level = level.next_level
        columns = [f"parents.code_{index}, parents.item_{index}" for index in range(last_index)]
        columns.append(f"items.code as code_{last_index}, items.typed_item as item_{last_index}")
        levels[last_index + 1] = load_materialized(
            "backends/mining/expanded_itemsets",
            frequent_extensions=level.frequent,
            parent_itemsets=levels[last_index],
            frequent_items=items,
            select_list=Sql(", ".join(columns)),
        )
    return levels


def _build_rules_step(
    levels: dict[int, Step],
    length: int,
    consequent: Sequence[int],
    query: RuleQuery,
    basket_count: Step,
) -> Step:
    """Return the rules from itemsets of `length` with the items at `consequent` on the right."""
    antecedent = [index for index in range(length) if index not in consequent]
    return load_view(
        "backends/mining/rules",
        level_itemsets=levels[length],
        antecedent_list=_build_item_list(antecedent),
        consequent_list=_build_item_list(consequent),
        antecedent_itemsets=levels[len(antecedent)],
        consequent_itemsets=levels[len(consequent)],
        is_antecedent=_build_join_condition("antecedents", antecedent),
        is_consequent=_build_join_condition("consequents", consequent),
        basket_count=basket_count,
        min_confidence=format_sql_decimal(query.min_confidence),
    )


def _build_item_list(indices: Sequence[int]) -> Sql:
    return Sql(f"[{', '.join(f'itemsets.item_{index}' for index in indices)}]")


def _build_join_condition(side: str, indices: Sequence[int]) -> Sql:
    equalities = (
        f"{side}.code_{side_index} = itemsets.code_{index}"
        for side_index, index in enumerate(indices)
    )
    return Sql(" and ".join(equalities))
