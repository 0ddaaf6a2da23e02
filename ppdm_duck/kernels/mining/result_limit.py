"""Run searches in threads under one shared limit on the size of their results."""

from collections.abc import Callable, Sequence

from ppdm_duck.kernels.threads import StopFlag, create_stop_flag, map_in_threads

# A pattern counts as `1 + length // ITEMS_PER_SIZE_UNIT` toward the limit.
ITEMS_PER_SIZE_UNIT = 16

# Maps (span, remaining limit, stop flag) to (result, size counted toward the limit).
type SpanSearch[Result] = Callable[[tuple[int, int], int, StopFlag], tuple[Result, int]]


class ResultLimitError(Exception):
    """The result would exceed its size limit."""


def search_within_limit[Result](
    search: SpanSearch[Result], spans: Sequence[tuple[int, int]], limit: int, label: str
) -> list[Result]:
    """Return the result of `search` for each span. A search may abort past its remaining limit.

    Raises:
        ResultLimitError: The total size exceeds `limit`.
    """
    stop_flag, sizes = create_stop_flag(), [0]

    def search_span(span: tuple[int, int]) -> Result:
        result, size = search(span, limit - sum(sizes), stop_flag)
        sizes.append(size)
        if sum(sizes) > limit:
            raise ResultLimitError
        return result

    return map_in_threads(search_span, spans, label, stop_flag)
