"""Local search for the deletions that hide the secrets and lose the fewest other itemsets.

`problem` defines the input. `hide` enters through `ratio_constraints`, which calls `solver` once,
or in rounds if lift or confidence is limited. `tracker` accumulates the deletions of those rounds.
`candidates` lists the possible deletions, `at_risk` the itemsets that they could make infrequent,
and `exposure` the baskets where they could reduce an itemset's support. A `chain` is one annealing
run, which repeats the `sweep` over the smoothed `loss`.

Throughout the package, a class is a set of equivalent at-risk itemsets (see `AtRiskItemsets`).
"""

from ppdm_duck.kernels.local_search.problem import DeletionProblem
from ppdm_duck.kernels.local_search.ratio_constraints import (
    RatioConstraints,
    search_with_ratio_constraints,
)
from ppdm_duck.kernels.local_search.solver import search_deletion_mask

__all__ = [
    "DeletionProblem",
    "RatioConstraints",
    "search_deletion_mask",
    "search_with_ratio_constraints",
]
