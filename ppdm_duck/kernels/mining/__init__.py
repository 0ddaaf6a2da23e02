"""Mine frequent itemsets and association rules from integer baskets.

`index` ranks the frequent items, `projection` builds tid bitsets for the baskets of one item,
`eclat` searches them and records the itemsets in compressed form, `itemsets` expands the records,
and `rules` generates the rules. A tid (transaction id) is the index of a basket.

The other modules implement options, and are compiled only when one is used: `condensed` and
`subsumption` for closed, maximal and generator itemsets, `filtering` for item constraints,
`constrained_rules` and `support_counter` for the rules of either, `taxonomy` for item hierarchies,
and `partitions` for distributed mining.
"""

from ppdm_duck.kernels.mining.eclat import CompressedItemsets, mine_compressed_itemsets
from ppdm_duck.kernels.mining.index import index_baskets
from ppdm_duck.kernels.mining.itemsets import Itemsets, expand_itemsets
from ppdm_duck.kernels.mining.result_limit import ResultLimitError
from ppdm_duck.kernels.mining.rules import Rules, generate_rules

__all__ = [
    "CompressedItemsets",
    "Itemsets",
    "ResultLimitError",
    "Rules",
    "expand_itemsets",
    "generate_rules",
    "index_baskets",
    "mine_compressed_itemsets",
]
