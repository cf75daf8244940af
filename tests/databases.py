"""Real SQLite, DuckDB and PostgreSQL databases that evaluate an expression on each row of a table."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def evaluate(self, expression, types, rows):
        """`types` maps each column's name to its SQL type."""
        columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in types.items())
        marks = ", ".join(["%s" if self.dialect == "postgres" else "?"] * (len(types) + 1))
        cursor = self.connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS cells")
        cursor.execute(f"CREATE TABLE cells (place INTEGER, {columns})")
        cursor.executemany(f"INSERT INTO cells VALUES ({marks})", [(i, *row) for i, row in enumerate(rows)])
        cursor.execute(f"SELECT {expression} FROM cells ORDER BY place")
        return [answer for (answer,) in cursor.fetchall()]


@contextmanager
def open_database(dialect):
    if dialect == "postgres":
        with _postgres() as connection:
            yield Database(dialect, connection)
    else:
        module = sqlite3 if dialect == "sqlite" else pytest.importorskip("duckdb")
        with closing(module.connect(":memory:")) as connection:
            yield Database(dialect, connection)


@contextmanager
def _postgres():
    """A server of its own, which listens only on a socket in a temporary folder."""
    psycopg = pytest.importorskip("psycopg")
    installed = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    if not installed or os.name != "posix":
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(installed[0]).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", f"{folder}/log", "-o", f"-F -c listen_addresses='' -k {folder}", "-w", "start")
        try:
            with psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True) as connection:
                connection.execute("SET jit = off")  # compiling a large expression takes minutes
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
