"""The option `bins`: the edges at which the layout `table` discretizes numeric columns."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from ppdm_duck.errors import OptionError
from ppdm_duck.validation import is_number

Bins = Mapping[str, Sequence[float]]


def validate_bins(bins: Bins) -> dict[str, list[float]]:
    """Return each column's edges as floats. Raise `OptionError` unless they strictly increase."""
    if not isinstance(bins, Mapping):
        raise OptionError(
            f'bins must map each column to its edges, as in {{"age": [30, 50]}}; got {bins!r}.'
        )
    edges_by_column = {}
    for name, raw_edges in bins.items():
        edges = list(raw_edges) if isinstance(raw_edges, Iterable) else []
        if not (
            edges
            and all(map(is_number, edges))
            and all(low < high for low, high in pairwise(edges))
        ):
            raise OptionError(
                f'The bins of "{name}" are {raw_edges!r}. Give a list of rising numbers, such as '
                "[30, 50]. The first and the last bin are open."
            )
        edges_by_column[str(name)] = list(map(float, edges))
    return edges_by_column


def parse_bins(texts: Iterable[str]) -> dict[str, list[float]]:
    """Parse `--bins` values such as `age=30,50`."""
    bins = {}
    for text in texts:
        name, _, edges = text.rpartition("=")
        with suppress(ValueError):
            bins[name] = list(map(float, edges.split(",")))
        if not (name and name in bins):
            raise OptionError(f"--bins must be a column and its edges, as age=30,50; got {text!r}.")
    return bins


def format_bin_labels(edges: Sequence[float]) -> list[str]:
    """Return labels such as `..30`, `30..50` and `50..`. A bin includes only its lower edge."""
    bounds = ["", *(repr(edge).removesuffix(".0") for edge in edges), ""]
    return [f"{low}..{high}" for low, high in pairwise(bounds)]
