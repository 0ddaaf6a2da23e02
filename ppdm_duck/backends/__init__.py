"""Backends, which run a query plan in DuckDB, in PostgreSQL, in Spark or as an SQL script.

`base.Backend` is the interface, and `selection.get_backend` picks the implementation. A warehouse
is a remote SQL engine. `session.FederatedSession` splits a plan between it and a local DuckDB.
"""
