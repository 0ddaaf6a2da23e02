"""The user interfaces: Python functions, DuckDB macros, Polars namespaces and the command line."""
