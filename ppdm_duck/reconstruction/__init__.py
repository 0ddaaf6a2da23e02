"""Inverse frequent itemset mining: build baskets in which itemsets have given counts."""
