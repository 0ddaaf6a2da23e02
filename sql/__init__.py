"""The SQL steps, one to a file. `$name` stands for an earlier step or for a value.

Steps are portable SQL, except for those whose file name ends in `.duckdb.sql`.
"""
