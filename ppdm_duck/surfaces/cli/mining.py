"""The commands that mine and count patterns."""

from typing import Any

import ppdm_duck as ppdm
from ppdm_duck.counting.options import MatchingOptions
from ppdm_duck.io.columns import ColumnOptions
from ppdm_duck.mining.queries import ItemsetQuery, RuleQuery
from ppdm_duck.surfaces.cli import inputs, options, results
from ppdm_duck.surfaces.cli.flags import add_option_flags


@add_option_flags(ColumnOptions, ItemsetQuery, exclude=["keep"])
def itemsets(
    data: options.Data,
    database: inputs.Database = None,
    out: options.Out = None,
    **values: Any,
) -> None:
    """Mine the frequent itemsets."""
    results.validate_outputs([out], *inputs.get_file_names(database, data), values.get("taxonomy"))
    patterns = ppdm.itemsets(inputs.resolve_table(database, data), **values)
    results.output_table(patterns, out, sort_by=None if "top_k" in values else "count")


@add_option_flags(ColumnOptions, RuleQuery, exclude=["keep"])
def rules(
    data: options.Data,
    database: inputs.Database = None,
    out: options.Out = None,
    **values: Any,
) -> None:
    """Mine the association rules."""
    results.validate_outputs([out], *inputs.get_file_names(database, data), values.get("taxonomy"))
    patterns = ppdm.rules(inputs.resolve_table(database, data), **values)
    output_rows = (
        patterns if out else patterns.drop("antecedent_count", "consequent_count", strict=False)
    )
    results.output_table(output_rows, out, sort_by=None if "top_k" in values else "lift")


@add_option_flags(ColumnOptions, exclude=["keep"])
def support(
    data: options.Data,
    pattern: options.Secret = None,
    patterns_file: options.Patterns = None,
    database: inputs.Database = None,
    out: options.Out = None,
    **values: Any,
) -> None:
    """Count the baskets that contain each pattern."""
    results.validate_outputs(
        [out], *inputs.get_file_names(database, data), patterns_file, values.get("taxonomy")
    )
    patterns = inputs.read_pattern_options(pattern, patterns_file, "pattern")
    results.output_table(
        ppdm.support(inputs.resolve_table(database, data), patterns, **values), out
    )


@add_option_flags(ColumnOptions, MatchingOptions, exclude=["keep"])
def inverted_file(
    data: options.Data,
    secret: options.Secret = None,
    secrets: options.Secrets = None,
    database: inputs.Database = None,
    out: options.Out = None,
    **values: Any,
) -> None:
    """List the baskets that contain each secret."""
    results.validate_outputs(
        [out], *inputs.get_file_names(database, data), secrets, values.get("taxonomy")
    )
    secret_table = inputs.read_pattern_options(secret, secrets, "secret")
    results.output_table(
        ppdm.inverted_file(inputs.resolve_table(database, data), secret_table, **values), out
    )


COMMANDS = [itemsets, rules, support, inverted_file]
