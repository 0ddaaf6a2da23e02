"""Pseudonymization: keyed hashes that replace identifiers."""

import hashlib
import os
from collections.abc import Sequence

from ppdm_duck.engine.steps import (
    Sql,
    Step,
    load_materialized,
    load_view,
    quote_identifier,
    quote_literal,
)
from ppdm_duck.errors import OptionError

KEY_VARIABLE = "PPDM_KEY"

_MIN_KEY_LENGTH = 16
# From RFC 2104.
_BLOCK_BYTES, _INNER_MASK, _OUTER_MASK = 64, 0x36, 0x5C


class _HmacPad(Sql):
    """A pad reveals the key, so its `repr` omits the value."""

    def __repr__(self) -> str:
        return "<pad>"


def read_key(key: str | None) -> bytes:
    """Validate and return `key` or, if it is None, the value of `PPDM_KEY`."""
    if key is None:
        key = os.environ.get(KEY_VARIABLE)
    if not isinstance(key, str) or len(key) < _MIN_KEY_LENGTH:
        raise OptionError(
            f"pseudonymize needs a key, a string of at least {_MIN_KEY_LENGTH} characters, in the "
            f"environment variable {KEY_VARIABLE} or in key. Generate one with "
            '`python -c "import secrets; print(secrets.token_hex())"`, keep it private, and use '
            "it for every release."
        )
    return key.encode(errors="surrogateescape")


def pseudonymize_columns(rows: Step, names: Sequence[str], key: str | None) -> Step:
    """Return `rows` with each value in the columns `names` replaced by its HMAC."""
    if not names:
        return rows
    block = read_key(key)
    if len(block) > _BLOCK_BYTES:
        block = hashlib.sha256(block).digest()
    pads = load_materialized(
        "side_channels/hmac_pads.duckdb",
        inner_pad=_build_pad(block, _INNER_MASK),
        outer_pad=_build_pad(block, _OUTER_MASK),
    )
    for name in names:
        column = Sql(quote_identifier(name))
        rows = load_view(
            "side_channels/pseudonymized_rows.duckdb", rows=rows, hmac_pads=pads, column=column
        )
    return rows


def _build_pad(block: bytes, mask: int) -> _HmacPad:
    return _HmacPad(
        quote_literal(bytes(byte ^ mask for byte in block.ljust(_BLOCK_BYTES, b"\0")).hex())
    )
