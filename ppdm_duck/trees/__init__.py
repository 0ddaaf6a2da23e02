"""Decision trees, and the hiding of classification rules in tables."""

from ppdm_duck.trees.audit import Audit
from ppdm_duck.trees.fitting import fit
from ppdm_duck.trees.hiding import Release, hide
from ppdm_duck.trees.sampling import sample, sample_error, sample_size
from ppdm_duck.trees.tree import Tree, load

__all__ = [
    "Audit",
    "Release",
    "Tree",
    "fit",
    "hide",
    "load",
    "sample",
    "sample_error",
    "sample_size",
]
