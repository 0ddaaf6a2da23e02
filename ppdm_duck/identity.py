"""Item identity: the one definition of the values that a recipient would take for the same item.

Two items are the same if their normalized forms are equal. Normalization strips outer white space,
composes characters (NFC), folds letter case fully, and drops the zeros at the end of a decimal
fraction or of a time's seconds. SQL and Polars each get it as an expression built from one table.
"""

from collections import defaultdict
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

import polars as pl

# What `str.isspace` accepts, and three invisible characters that pasted text carries.
WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\u200b\u2060\ufeff"
)
# Turkish pairs the dotless i with `I`, and `i` with the dotted capital, so all four are one letter.
_DOTLESS_I, _DOTTED_I = "\u0131", "i\u0307"
_DATE, _TIME = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]{2}:[0-9]{2}:[0-9]{2}"
# Patterns and their replacements, applied in order to lowercase text.
_VALUE_REWRITES = (
    (rf"^({_DATE})t([0-9]{{2}}:)", r"\1 \2"),
    (rf"^(-?[0-9]+|(?:{_DATE} )?{_TIME})(?:\.0+|(\.[0-9]*[1-9])0+)$", r"\1\2"),
    (rf"^({_DATE}) 00:00:00$", r"\1"),
)


class _CaseFolding(NamedTuple):
    """Full case folding of lowercase text: a character becomes a head character and a suffix."""

    heads: dict[str, str]
    characters_by_suffix: dict[str, str]


def convert_to_text(values: pl.Expr, dtype: object) -> pl.Expr:
    """Return values of type `dtype` as text that keeps every digit, which a cast does not."""
    if dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Duration:
        return values.dt.total_microseconds().cast(pl.String) + " microseconds"
    return values.cast(pl.String)


def convert_lists_to_text(lists: pl.Series) -> pl.Series:
    """Apply `convert_to_text` to the elements of each list."""
    if not isinstance(lists.dtype, pl.List | pl.Array):  # a column of nulls
        return lists.cast(pl.List(pl.String))
    element_type = lists.dtype.inner
    return lists.cast(pl.List(element_type)).list.eval(convert_to_text(pl.element(), element_type))


def normalize_text(text: pl.Expr) -> pl.Expr:
    """Return the normalized form of each value of a Polars string expression."""
    folding = _get_case_folding()
    replacements = folding.heads | {
        character: folding.heads[character] + suffix
        for suffix, characters in folding.characters_by_suffix.items()
        for character in characters
    }
    text = text.str.strip_chars(WHITESPACE).str.normalize("NFC").str.to_lowercase()
    text = text.str.replace_many(replacements).str.replace_all(_DOTTED_I, "i", literal=True)
    text = text.str.normalize("NFC")
    for pattern, replacement in _VALUE_REWRITES:
        text = text.str.replace(pattern, replacement.replace(r"\1", "${1}").replace(r"\2", "${2}"))
    return text


def build_normalization_sql(text: str, whitespace: str = f"'{WHITESPACE}'") -> str:
    """Return DuckDB SQL for the normalized form of `text`, an SQL expression of type varchar.

    `whitespace` is an SQL expression whose value is `WHITESPACE`.
    """
    folding = _get_case_folding()
    folded = f"lower(nfc_normalize(trim({text}, {whitespace})))"
    for suffix, characters in folding.characters_by_suffix.items():
        folded = (  # A regular expression takes longer to plan than a replacement.
            f"replace({folded}, '{characters}', '{characters}{suffix}')"
            if len(characters) == 1
            else f"regexp_replace({folded}, '([{characters}])', '\\1{suffix}', 'g')"
        )
    folded = f"translate({folded}, '{''.join(folding.heads)}', '{''.join(folding.heads.values())}')"
    folded = f"nfc_normalize(replace({folded}, '{_DOTTED_I}', 'i'))"
    is_plain_ascii = f"regexp_matches({text}, '^[!-~]([ -~]*[!-~])?$')"
    result = f"case when {is_plain_ascii} then lower({text}) else {folded} end"
    for pattern, replacement in _VALUE_REWRITES:
        result = f"regexp_replace({result}, '{pattern}', '{replacement}')"
    return result


@cache
def _get_case_folding() -> _CaseFolding:
    heads, characters_by_suffix = {_DOTLESS_I: "i"}, defaultdict[str, str](str)
    # Only the Basic Multilingual Plane has lowercase letters that folding changes.
    for character in map(chr, range(0x10000)):
        if character.casefold() == character or character.lower() != character:
            continue
        folded = normalize("NFC", character.casefold().lower())
        if folded != normalize("NFC", character):
            heads[character] = folded[0]
            if folded[1:]:
                characters_by_suffix[folded[1:]] += character
    return _CaseFolding(heads, dict(characters_by_suffix))
