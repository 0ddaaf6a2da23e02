"""The registry of hiding methods. Each takes a `HidingProblem` and proposes edits."""

from ppdm_duck.hiding.methods import greedy, ilp, matrices, ranking, reconstruction, search
from ppdm_duck.hiding.methods.method import Method
from ppdm_duck.hiding.methods.rule_based import blocking, confidence

_MODULES = (search, ranking, greedy, matrices, ilp, confidence, blocking, reconstruction)
METHODS: dict[str, Method] = {
    name: method for module in _MODULES for name, method in module.METHODS.items()
}
METHOD_UDFS = [udf for method in METHODS.values() for udf in method.udfs]
