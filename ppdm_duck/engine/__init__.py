"""Query plans of SQL steps, which run as one query or step by step in a private DuckDB."""
