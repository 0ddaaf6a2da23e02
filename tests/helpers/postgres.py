"""A temporary PostgreSQL cluster on a Unix socket, whose collation is not byte order."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

PASSWORD = "hunter2-of-the-tests"
SERVER_USER = "nobody" if os.geteuid() == 0 else None  # The servers refuse to run as root.


def find_postgres_program(name):
    """Return the path of a PostgreSQL program. Debian keeps the server's off the PATH."""
    candidates = [
        *sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))[::-1],
        shutil.which(name),
    ]
    return candidates[0] or pytest.skip("PostgreSQL is not installed")


def build_database_url(cluster):
    return f"postgresql://owner:{PASSWORD}@/postgres?host={cluster}"


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition was false for {timeout} seconds."
        time.sleep(0.05)


@contextmanager
def start_pgbouncer(cluster):
    """Yield the URL of a PgBouncer in transaction mode, whose clients share one connection."""
    executable = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if executable is None:
        pytest.skip("PgBouncer is not installed")
    with TemporaryDirectory(prefix="ppdm-pgbouncer-") as directory:
        Path(directory, "users.txt").write_text(f'"owner" "{PASSWORD}"')
        Path(directory, "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host={cluster}\n"
            f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = 5432\n"
            "auth_type = scram-sha-256\nauth_file = users.txt\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        if SERVER_USER:
            shutil.chown(directory, SERVER_USER)
        # Without `listen_addr` it opens no TCP port: `listen_port` only names the socket.
        command = [executable, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, user=SERVER_USER, cwd=directory) as server:
            try:
                wait_until(Path(directory, ".s.PGSQL.5432").exists)
                yield build_database_url(directory)
            finally:
                server.kill()


@contextmanager
def start_cluster():
    """Start a cluster, and yield the directory of its socket."""
    initdb, pg_ctl = find_postgres_program("initdb"), find_postgres_program("pg_ctl")
    user = SERVER_USER
    with TemporaryDirectory(prefix="ppdm-pg-") as directory:
        data_directory, password_file = Path(directory, "data"), Path(directory, "password")
        password_file.write_text(PASSWORD)
        if user:
            shutil.chown(directory, user)

        def run_command(*command):
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        locale_flags = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=da"]
        auth_flags = ["--username=owner", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        run_command(initdb, data_directory, "--no-sync", *locale_flags, *auth_flags)
        settings = f"-c listen_addresses= -c unix_socket_directories={directory} -c fsync=off"
        run_command(
            pg_ctl,
            "start",
            "--wait",
            "-D",
            data_directory,
            "-l",
            Path(directory, "log"),
            "-o",
            settings,
        )
        try:
            yield directory
        finally:
            run_command(pg_ctl, "stop", "-D", data_directory, "--mode=immediate")


@pytest.fixture(scope="session")
def cluster():
    if not find_spec("psycopg"):
        pytest.skip("psycopg is not installed")
    with start_cluster() as directory:
        yield directory


@pytest.fixture
def database(cluster):
    """Return the URL of a database without tables."""
    import psycopg

    url = build_database_url(cluster)
    with psycopg.connect(url) as connection:
        connection.execute("drop schema public cascade; create schema public")
    return url
