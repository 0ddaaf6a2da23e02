"""The public Python functions.

Data is a Polars DataFrame or LazyFrame, a pandas frame, an Arrow table, a DuckDB relation or a
path. Results have the same type, and a path gives Polars. Secrets and patterns are a list of
itemsets and `Rule`s, or a table with `itemset`, or with `antecedent` and `consequent`.
"""
