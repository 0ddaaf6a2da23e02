"""Syntax tree rewrites that give DuckDB's text functions the same meaning on other engines.

sqlglot translates syntax. Collations, regular expressions and Unicode functions differ in meaning.
"""

import re

import sqlglot
from sqlglot import exp

from ppdm_duck.errors import OptionError

# Functions that no engine has, for use in steps. Each expands to a template below.
# The text of a value of any type, in UTC if it is a timestamp with a time zone.
TO_UTC_TEXT = "ppdm_to_utc_text"
# Whether a value of any type equals a text under the collation of the value's column.
EQUALS_COLLATED = "ppdm_equals_collated"

# By function name, then by dialect: SQL in that dialect, in which `argument_0` and `argument_1`
# are the arguments. The empty dialect name is the default.
_TEMPLATES = {
    "nfc_normalize": {
        "": "argument_0",  # A script rejects the items for which this is wrong.
        "duckdb": "nfc_normalize(argument_0)",
        "clickhouse": "normalizeUTF8NFC(argument_0)",
        # Spark has no such function, but its collations put ICU on the class path.
        "spark": "try_reflect('com.ibm.icu.text.Normalizer', 'compose', argument_0, false)",
        **dict.fromkeys(
            ("athena", "bigquery", "postgres", "presto", "trino"), "normalize(argument_0)"
        ),
    },
    TO_UTC_TEXT: {
        "": "cast(argument_0 as text)",
        "duckdb": """case when typeof(argument_0) = 'TIMESTAMP WITH TIME ZONE'
            then cast(timezone('UTC', cast(cast(argument_0 as text) as timestamptz)) as text)
                || '+00'
            else cast(argument_0 as text) end""",
        "postgres": """case when pg_typeof(argument_0) = pg_typeof(now())
            then cast(timezone('UTC', cast(cast(argument_0 as text) as timestamptz)) as text)
                || '+00'
            else cast(argument_0 as text) end""",
        # Only a formatter takes a time zone, and an argument of any type.
        "spark": """case when typeof(argument_0) = 'timestamp' and argument_0 is not null
            then regexp_replace(to_csv(
                named_struct('value', argument_0),
                map('timeZone', 'UTC', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')
            ), '[.]?0+$', '') || '+00'
            else cast(argument_0 as string) end""",
    },
    # The text passes through another type, which drops a collation that would conflict.
    EQUALS_COLLATED: {
        "": "cast(argument_0 as text) = argument_1",
        "postgres": """cast(argument_0 as text)
            = json_array_element_text(json_build_array(argument_1), 0)""",
        "spark": "concat(argument_0, '') = cast(cast(argument_1 as binary) as string)",
    },
}
_JAVA_REGEX_DIALECTS = (
    "athena",
    "databricks",
    "hive",
    "mysql",
    "presto",
    "spark",
    "spark2",
    "trino",
)
_FIRST_MATCH_DIALECTS = ("duckdb", "postgres")  # Others replace all matches without the flag `g`.


def rewrite_for_dialect(tree: exp.Expr, dialect: str) -> None:
    """Rewrite `tree`, a statement parsed from DuckDB's SQL, in place."""
    if dialect == "postgres":
        _collate_by_bytes(tree)
        for rounding in tree.find_all(exp.Round):  # round(x, digits) accepts no double
            rounding.set("this", exp.cast(rounding.this, exp.DataType.Type.DECIMAL))
        for split in list(tree.find_all(exp.Split)):
            split.replace(exp.StringToArray(**split.args))
    if dialect == "duckdb":
        _drop_collations(tree)
    if dialect not in _FIRST_MATCH_DIALECTS:
        for replacement in tree.find_all(exp.RegexpReplace):
            replacement.set("modifiers", None)
    if dialect in _JAVA_REGEX_DIALECTS:
        _convert_to_java_regex(tree)
    if dialect == "spark":
        _escape_spark_variables(tree)
    _expand_templates(tree, dialect)


def _expand_templates(tree: exp.Expr, dialect: str) -> None:
    for call in reversed(list(tree.find_all(exp.Anonymous))):
        if templates := _TEMPLATES.get(call.name.lower()):
            template = templates.get(dialect, templates[""])
            expansion = exp.Paren(this=sqlglot.parse_one(template, read=dialect))
            for parameter in list(expansion.find_all(exp.Column)):
                index = int(parameter.name.removeprefix("argument_"))
                parameter.replace(call.expressions[index].copy())
            call.replace(expansion)


def _convert_to_java_regex(tree: exp.Expr) -> None:
    r"""Adapt patterns to Java, where `$` matches before a final newline and `\1` is `$1`."""
    for call in tree.find_all(exp.RegexpLike, exp.RegexpReplace):
        pattern, replacement = call.expression, call.args.get("replacement")
        if pattern.is_string:
            pattern.set("this", re.sub(r"(?<!\\)\$\Z", r"\\z", pattern.name))
        if replacement is not None and replacement.is_string:
            replacement.set("this", re.sub(r"\\(\d)", r"$\1", replacement.name))


def _escape_spark_variables(tree: exp.Expr) -> None:
    """Escape `${name}`, which Spark substitutes anywhere in a statement, even between quotes."""
    for identifier in tree.find_all(exp.Identifier):
        if "${" in identifier.name:
            raise OptionError(
                f'Spark would read "${{" in the name {identifier.name!r} as a variable. Rename it.'
            )
    for literal in list(tree.find_all(exp.Literal)):
        if "${" in literal.name:
            parts = map(exp.Literal.string, re.split(r"(?<=\$)(?=\{)", literal.name))
            literal.replace(exp.Concat(expressions=list(parts)))


def _collate_by_bytes(tree: exp.Expr) -> None:
    """Fix the collations, since PostgreSQL compares and lowercases by the database's default."""
    for node in reversed(list(tree.find_all(exp.Cast, exp.MD5, exp.Lower))):
        if isinstance(node, exp.Lower):
            _add_collation(node.this, "und-x-icu")
        if not isinstance(node, exp.Cast) or node.is_type("text", "varchar"):
            _add_collation(node, "C")


def _drop_collations(tree: exp.Expr) -> None:
    """Strip the collation from each cast to text, which in DuckDB keeps the column's collation."""
    for cast in reversed(list(tree.find_all(exp.Cast))):
        if cast.is_type("text", "varchar"):
            encoded = exp.Anonymous(this="encode")
            cast.replace(exp.Anonymous(this="decode", expressions=[encoded]))
            encoded.set("expressions", [cast])


def _add_collation(text: exp.Expr, name: str) -> None:
    collated = exp.Collate(expression=exp.to_identifier(name, quoted=True))
    text.replace(exp.Paren(this=collated))
    collated.set("this", text)
