"""Mine frequent sequential patterns from encoded events."""

import polars as pl

from ppdm_duck.errors import TooLargeError
from ppdm_duck.kernels.mining.result_limit import ResultLimitError
from ppdm_duck.kernels.sequences.prefixspan import FrequentSequences, mine_frequent_sequences
from ppdm_duck.sequences.events import EncodedEvents
from ppdm_duck.sequences.options import PatternQuery

MAX_PATTERN_COUNT = 20_000_000


def mine_patterns(events: EncodedEvents, query: PatternQuery) -> pl.DataFrame:
    """Return each frequent `pattern` with its `count`, and its `support` among all sequences."""
    sequence_count = events.sequences.size
    frequent = mine_encoded_patterns(events, query, sequence_count)
    return decode_patterns(events, frequent, sequence_count)


def mine_encoded_patterns(
    events: EncodedEvents, query: PatternQuery, sequence_count: int
) -> FrequentSequences:
    """Mine the frequent patterns, with `min_support` taken as a fraction of `sequence_count`."""
    min_count = query.compute_min_count(sequence_count)
    try:
        return mine_frequent_sequences(
            events.sequences, min_count, query.max_len, MAX_PATTERN_COUNT
        )
    except ResultLimitError:
        raise TooLargeError(
            f"The result exceeds the limit of {MAX_PATTERN_COUNT:,} sequential patterns at a count "
            f"of {min_count:,} with max_len={query.max_len}. Raise the threshold, or limit max_len."
        ) from None


def decode_patterns(
    events: EncodedEvents, frequent: FrequentSequences, sequence_count: int
) -> pl.DataFrame:
    """Convert the miner's output to a frame of `pattern`, `count` and `support`."""
    return pl.DataFrame(
        {
            "pattern": events.decode_sequences(frequent.patterns),
            "count": frequent.counts,
            "support": frequent.counts / max(sequence_count, 1),
        }
    )
