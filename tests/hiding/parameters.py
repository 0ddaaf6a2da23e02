"""Parameters for the tests that run with many methods."""

from ppdm_duck.hiding.methods import METHODS

DELETION_METHODS = [
    name
    for name, method in METHODS.items()
    if (method.edit_type.name, method.hidden_by) == ("delete", "support") and method.always_hides
]
MATRIX_METHODS = [name for name, method in METHODS.items() if method.family == "matrix"]
DISCLOSURE_METHODS = [
    name for name, method in METHODS.items() if "disclosure" in method.supported_options
]


def pair_with_seeds(methods, *, default, others):
    """Pair `search` with `default` seeds, and each other method with `others` distinct seeds."""
    return [
        (method, seed)
        for index, method in enumerate(methods)
        for seed in (
            range(default) if method == "search" else range(index * others, (index + 1) * others)
        )
    ]


def pair_with_surfaces(*, default, others):
    """Pair `search` with the surface fixtures in `default`, and other methods with `others`."""
    return [
        (method, f"in_{surface}")
        for method in DELETION_METHODS
        for surface in (default if method == "search" else others)
    ]
