"""The statements around a PostgreSQL job's steps, shared by live calls and scripts.

Behind a pooler in transaction mode, the next transaction on a server connection is another
client's. So every setting is local, and every scratch table is dropped on commit.
"""

from collections.abc import Iterable

from ppdm_duck.backends.dialects import transpile_sql
from ppdm_duck.engine.steps import quote_literal

_SET_ENCODING = "SET LOCAL client_encoding = 'UTF8'"
_SETTINGS = [
    # These fix how literals are read, and how values are converted to text.
    _SET_ENCODING,
    "SET LOCAL standard_conforming_strings = on",
    "SET LOCAL datestyle = iso",
    "SET LOCAL intervalstyle = postgres",
    "SET LOCAL extra_float_digits = 1",
    "SET LOCAL bytea_output = hex",
    # A query that a row-level security policy would filter fails instead.
    "SET LOCAL row_security = off",
    # Scratch tables have fresh statistics, but the steps between them have none, and a nested loop
    # that is chosen on an underestimate can run indefinitely.
    "SET LOCAL enable_nestloop = off",
    "SET LOCAL jit = off",
]
# At the default of 4 MB, counting a few hundred thousand baskets takes minutes.
_RAISE_WORK_MEM = """BEGIN
PERFORM set_config(name, '64MB', true) FROM pg_settings
WHERE name = 'work_mem' AND source = 'default';
END"""
# `pg_class` is read on the snapshot, and `pg_relation_filenode` from the current catalog.
_CHECK_SNAPSHOT = """DECLARE stale regclass;
BEGIN
SELECT locks.relation INTO stale
FROM pg_locks AS locks LEFT JOIN pg_class AS class ON class.oid = locks.relation
WHERE locks.pid = pg_backend_pid() AND locks.locktype = 'relation'
AND pg_relation_filenode(locks.relation) IS NOT NULL
AND coalesce(class.relfilenode NOT IN (0, pg_relation_filenode(locks.relation)), {rejects_new});
IF FOUND THEN RAISE EXCEPTION
'DataError: The table % was truncated or replaced after the snapshot was taken. Run the job again',
stale;
END IF;
END"""
_REVOKE_GRANTS = """DECLARE target regclass := {table}; grantee_name text;
BEGIN
FOR grantee_name IN
SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
FROM pg_class, aclexplode(relacl) WHERE pg_class.oid = target AND grantee <> relowner
LOOP EXECUTE format('REVOKE ALL ON %s FROM %s', target, grantee_name);
END LOOP;
END"""


def build_begin(tables: Iterable[str]) -> list[str]:
    """Return statements that begin a transaction whose snapshot has the current rows of `tables`.

    A snapshot that predates a committed TRUNCATE sees no rows. LOCK TABLE would precede the
    snapshot, but rejects materialized views, foreign tables and column privileges. So short
    transactions first wait for any reload, and a check covers the interval after them.
    """
    locks = [_build_do_block(f"BEGIN PERFORM 1 FROM {table} LIMIT 0; END") for table in tables]
    return [
        *(statement for lock in locks for statement in ("BEGIN", _SET_ENCODING, lock, "COMMIT")),
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        *_SETTINGS,
        *locks,
        _build_do_block(_CHECK_SNAPSHOT.format(rejects_new="true")),
        _build_do_block(_RAISE_WORK_MEM),
    ]


def build_final_check() -> str:
    """Return a statement that fails if a table that was locked later had been truncated.

    A view can read tables through a function. New partitions and indexes are harmless by now.
    """
    return _build_do_block(_CHECK_SNAPSHOT.format(rejects_new="false"))


def build_create_scratch(name: str, query: str) -> str:
    """Return a statement that stores `query`, in DuckDB's SQL, until the transaction ends."""
    return f"CREATE TEMPORARY TABLE {name} ON COMMIT DROP AS\n{transpile_sql(query, 'postgres')}"


def build_create_private(table: str, query: str) -> list[str]:
    """Return statements that store `query` in `table`, without the grants of default privileges."""
    return [
        transpile_sql(f"create table {table} as {query}", "postgres"),
        _build_do_block(_REVOKE_GRANTS.format(table=quote_literal(table))),
    ]


def _build_do_block(body: str) -> str:
    tag = "$ppdm$"
    while tag in body:  # A table's name can contain any tag.
        tag = f"{tag[:-1]}_$"
    return f"DO {tag}\n{body}\n{tag}"
