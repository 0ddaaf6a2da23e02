"""The hyperparameters of tree fitting."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from ppdm_duck.errors import OptionError
from ppdm_duck.validation import check_choice, check_count

Method = Literal["c4.5", "id3"]
Criterion = Literal["c4.5", "gain_ratio", "gain"]
Branching = Literal["best", "multiway", "binary"]
Missing = Literal["skip", "value"]

# SQL parsers and Polars recurse on nested expressions, which limits the depth.
MAX_DEPTH = 100

_METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    "c4.5": {},
    "id3": {
        "criterion": "gain",
        "branching": "multiway",
        "missing": "value",
        "min_branch": 1,
        "prune": False,
    },
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Validated hyperparameters, with the defaults of C4.5. `fit` documents each."""

    criterion: Criterion = "c4.5"
    branching: Branching = "best"
    missing: Missing = "skip"
    min_node: int = 2
    min_branch: int = 2
    max_depth: int = 50
    prune: bool = True

    def __post_init__(self) -> None:
        check_choice("criterion", self.criterion, get_args(Criterion))
        check_choice("branching", self.branching, get_args(Branching))
        check_choice("missing", self.missing, get_args(Missing))
        for name in ("min_node", "min_branch", "max_depth"):
            check_count(name, getattr(self, name))
        if self.max_depth > MAX_DEPTH:
            raise OptionError(f"max_depth must be at most {MAX_DEPTH}; got {self.max_depth}.")
        if not isinstance(self.prune, bool):
            raise OptionError(f"prune must be True or False; got {self.prune!r}.")

    @staticmethod
    def from_method(method: Method, **options: Any) -> Settings:
        """Return the defaults of `method`, overridden by the `options` that are not None."""
        check_choice("method", method, _METHOD_DEFAULTS)
        overrides = {name: value for name, value in options.items() if value is not None}
        return Settings(**_METHOD_DEFAULTS[method] | overrides)
