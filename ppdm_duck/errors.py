"""The package's exceptions. Each message states the cause and the fix in one paragraph."""


class PpdmError(Exception):
    """The base class of every error that this package raises.

    Example:
        >>> import ppdm_duck as ppdm
        >>> try:
        ...     ppdm.itemsets("missing.csv", min_count=1)
        ... except ppdm.PpdmError as error:
        ...     print(error)
        There is no file at missing.csv. Check the path.
    """


class OptionError(PpdmError, ValueError):
    """An option is missing, is out of range or conflicts with another. Also a `ValueError`.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.itemsets("orders.csv", min_count=0)
        Traceback (most recent call last):
        ppdm_duck.errors.OptionError: min_count is 0. Give an integer of at least 1.
    """

    # The options object, if each value is valid by itself. Callers check it for further conflicts.
    conflicting_options: object = None


class DataError(PpdmError):
    """A table or file cannot be read or written with the given options.

    Example:
        >>> import ppdm_duck as ppdm
        >>> ppdm.itemsets("missing.csv", min_count=1)
        Traceback (most recent call last):
        ppdm_duck.errors.DataError: There is no file at missing.csv. Check the path.
    """


class LayoutError(DataError):
    """A table does not have the requested columns or layout.

    Args:
        cause: The mismatch.
        advice: The fix. It names options, so a caller with other options replaces it.
    """

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause, advice)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


class SecretError(PpdmError):
    """A secret or pattern is malformed, or names an item that is not in the data.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> lines = pl.DataFrame({"basket": [1, 1], "item": ["milk", "tea"]})
        >>> try:
        ...     ppdm.hide(lines, [["milk", "coffee"]], min_count=1)
        ... except ppdm.SecretError:
        ...     print("Check the secrets against the data.")
        Check the secrets against the data.
    """


class TooLargeError(PpdmError):
    """A result would exceed its size limit, or a step would exceed the memory limit.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> try:
        ...     ppdm.reconstruct(pl.DataFrame({"itemset": [["a"]], "count": [1]}), baskets=10**12)
        ... except ppdm.TooLargeError:
        ...     print("Request fewer baskets.")
        Request fewer baskets.
    """


class RecountError(PpdmError):
    """The sanitized data failed verification, so nothing was released.

    Example:
        >>> import ppdm_duck as ppdm
        >>> issubclass(ppdm.RecountError, ppdm.PpdmError)
        True
    """


class BudgetError(PpdmError):
    """The side effects of hiding would exceed a limit such as `max_lost`.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> lines = pl.DataFrame({"basket": [1, 1, 2, 2], "item": ["milk", "tea"] * 2})
        >>> try:
        ...     ppdm.hide(lines, [["milk", "tea"]], min_count=2, max_lost=0)
        ... except ppdm.BudgetError:
        ...     print("Raise max_lost.")
        Raise max_lost.
    """


class LedgerError(PpdmError):
    """A ledger cannot be read, is locked by another run, or does not match the options.

    Example:
        >>> import ppdm_duck as ppdm
        >>> issubclass(ppdm.LedgerError, ppdm.PpdmError)
        True
    """


class PartyError(PpdmError):
    """A multi-party job was aborted: a peer is unknown, timed out or runs a different job.

    Example:
        >>> import ppdm_duck as ppdm
        >>> issubclass(ppdm.PartyError, ppdm.PpdmError)
        True
    """


class ExtraError(PpdmError, ImportError):
    """An optional dependency is not installed. The message has the install command.

    Example:
        >>> import ppdm_duck as ppdm
        >>> issubclass(ppdm.ExtraError, ImportError)
        True
    """
