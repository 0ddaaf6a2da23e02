"""The options that rewrite columns of a release."""

from dataclasses import dataclass, replace

from ppdm_duck.errors import OptionError
from ppdm_duck.io.columns import ColumnOptions, Names, ensure_list, match_column_names
from ppdm_duck.options import COLUMNS, declare_option
from ppdm_duck.side_channels.pseudonyms import read_key


@dataclass(frozen=True)
class ColumnRewriteOptions:
    """The columns of a release to renumber, recompute or pseudonymize."""

    renumber: Names = declare_option(
        (), COLUMNS, "Kept line numbers or row ids to number again, so that they have no gaps."
    )
    recompute: Names = declare_option(
        (), COLUMNS, "Kept basket totals or line counts to compute again from the remaining rows."
    )
    pseudonymize: Names = declare_option(
        (), COLUMNS, "Basket or kept columns to replace with keyed hashes (HMAC-SHA256)."
    )
    key: str | None = declare_option(
        None,
        None,
        "The key of `pseudonymize`, at least 16 characters. By default, the variable `PPDM_KEY`.",
    )
    # False where the engine cannot rewrite columns, so that an error suggests no rewrite.
    is_supported: bool = True

    def __post_init__(self) -> None:
        if ensure_list(self.pseudonymize):
            read_key(self.key)

    @property
    def column_names(self) -> list[str]:
        """Every column that is rewritten, once."""
        options = (self.renumber, self.recompute, self.pseudonymize)
        return list(dict.fromkeys(name for names in options for name in ensure_list(names)))

    def resolve_columns(self, columns: ColumnOptions) -> ColumnRewriteOptions:
        """Return these options with the names as in `columns`, or raise for an invalid name."""
        kept = list_extra_columns(columns)
        renumber = _resolve_names("renumber", self.renumber, kept, "kept")
        recompute = _resolve_names("recompute", self.recompute, kept, "kept")
        identifiers = [*columns.basket_columns, *kept]
        pseudonymize = _resolve_names(
            "pseudonymize", self.pseudonymize, identifiers, "basket or kept"
        )
        if conflicts := set(renumber) & set(recompute):
            raise OptionError(f'renumber and recompute both name "{min(conflicts)}". Choose one.')
        return replace(self, renumber=renumber, recompute=recompute, pseudonymize=pseudonymize)


def list_extra_columns(columns: ColumnOptions) -> list[str]:
    """Return the distinct kept columns that are not also basket or item columns."""
    basket_and_item_columns = [*columns.basket_columns, *columns.item_columns]
    return [
        name
        for name in dict.fromkeys(columns.kept_columns)
        if not match_column_names(name, basket_and_item_columns)
    ]


def _resolve_names(option: str, names: Names, allowed_names: list[str], kind: str) -> list[str]:
    for name in ensure_list(names):
        if not match_column_names(name, allowed_names):
            choices = ", ".join(f'"{column}"' for column in allowed_names) or "none"
            raise OptionError(
                f'{option} names "{name}", which is not a {kind} column. Valid names: {choices}. '
                "Any column but the basket and the item can be added to keep."
            )
    return list(
        dict.fromkeys(match_column_names(name, allowed_names)[0] for name in ensure_list(names))
    )
