"""Kernels for sequences of itemsets: PrefixSpan, pattern matching, and hiding."""
