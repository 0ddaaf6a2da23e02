"""The options for additive noise, and for estimating itemsets and histograms from noisy data."""

from dataclasses import dataclass
from typing import Literal, get_args

from ppdm_duck.counting.threshold import Threshold
from ppdm_duck.errors import OptionError
from ppdm_duck.options import COUNT, FRACTION, NAME, NUMBER, declare_option
from ppdm_duck.validation import check_choice, check_count, is_number

NoiseDistribution = Literal["laplace", "gaussian", "uniform"]
HistogramMethod = Literal["em", "bayes"]

MAX_BINS = 250


@dataclass(frozen=True)
class EstimateQuery(Threshold):
    """The threshold, length limit and confidence level of estimated itemsets."""

    max_len: int | None = declare_option(None, COUNT, "The maximum number of items in an itemset.")
    level: float = declare_option(
        0.95, FRACTION, "The confidence level of the support intervals, in (0, 1)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.has_threshold:
            raise OptionError("min_support or min_count is required; got neither.")
        check_count("max_len", self.max_len)
        if not (is_number(self.level) and 0 < self.level < 1):
            raise OptionError(f"level must be in (0, 1), such as 0.95; got {self.level!r}.")


@dataclass(frozen=True)
class AdditiveNoiseOptions:
    """The distribution and the amount of the noise on numeric columns."""

    noise: NoiseDistribution = declare_option(
        "laplace", NAME, "The noise distribution: `laplace`, `gaussian` or `uniform`."
    )
    epsilon: float | None = declare_option(
        None,
        NUMBER,
        "The privacy level per value, for Laplace noise only. A row's level is the sum over its "
        "noisy columns.",
    )
    spread: float | None = declare_option(
        None,
        NUMBER,
        "Instead of `epsilon`: the width of the interval that contains 95% of the noise, as a "
        "fraction of the column's range.",
    )

    def __post_init__(self) -> None:
        check_choice("noise", self.noise, get_args(NoiseDistribution))
        if (self.epsilon is None) == (self.spread is None):
            raise OptionError(
                "Set either epsilon or spread; "
                f"got epsilon={self.epsilon!r}, spread={self.spread!r}."
            )
        for name, value in {"epsilon": self.epsilon, "spread": self.spread}.items():
            if value is not None and not (is_number(value) and value > 0):
                raise OptionError(f"{name} must be a number above 0; got {value!r}.")
        if self.epsilon is not None and self.noise != "laplace":
            raise OptionError(
                f"epsilon requires noise='laplace'; got noise={self.noise!r}, which has no finite "
                "epsilon. Use spread instead."
            )


@dataclass(frozen=True)
class HistogramOptions:
    """How to estimate the histogram of the true values."""

    bins: int = declare_option(
        20, COUNT, f"The number of equal-width bins between the bounds, from 2 to {MAX_BINS}."
    )
    method: HistogramMethod = declare_option(
        "em",
        NAME,
        "`em` (Agrawal and Aggarwal 2001), or `bayes` (Agrawal and Srikant 2000), which first "
        "rounds the noisy values to the bins.",
    )

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(HistogramMethod))
        check_count("bins", self.bins)
        if not 2 <= (self.bins or 0) <= MAX_BINS:
            raise OptionError(f"bins must be from 2 to {MAX_BINS}; got {self.bins}.")
