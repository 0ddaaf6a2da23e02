"""Hiding as integer linear programs, solved by HiGHS."""

from ppdm_duck.kernels.ilp.exact import minimize_lost_itemsets
from ppdm_duck.kernels.ilp.item_variants import add_item_variants
from ppdm_duck.kernels.ilp.published import minimize_edited_baskets, preserve_border

__all__ = [
    "add_item_variants",
    "minimize_edited_baskets",
    "minimize_lost_itemsets",
    "preserve_border",
]
