"""Mining, decision trees and clustering across sites that may not pool their data.

The protocols are secure against any one semi-honest party: one that follows the protocol, analyzes
all that it receives, and colludes with no other. This code has had no external audit.
"""

from ppdm_duck.parties import outsourced, published
from ppdm_duck.parties.clustering.fitting import mixture
from ppdm_duck.parties.mining.api import Patterns, horizontal, vertical
from ppdm_duck.parties.trees.api import predict, tree, vertical_tree

__all__ = [
    "Patterns",
    "horizontal",
    "mixture",
    "outsourced",
    "predict",
    "published",
    "tree",
    "vertical",
    "vertical_tree",
]
