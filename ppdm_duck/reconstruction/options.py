"""The options of `reconstruct`."""

from dataclasses import dataclass

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.options import COUNT, TEXT, declare_option
from ppdm_duck.validation import check_count


@dataclass(frozen=True)
class ReconstructionOptions(Threshold):
    """The parameters with which the itemsets were mined, and the seed of the new table."""

    max_len: int | None = declare_option(
        None, COUNT, "The length at which mining stopped. Longer itemsets may have any count."
    )
    baskets: int | None = declare_option(
        None, COUNT, "The number of baskets. The columns `count` and `support` together imply it."
    )
    seed: int | str = declare_option(0, TEXT, "The random seed. Another seed gives another table.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("max_len", self.max_len)
        check_count("baskets", self.baskets)
