"""Real SQLite, DuckDB and PostgreSQL databases that evaluate an expression on each row of a table."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest


def run_program(command, **options):
    """Run a program that is not Python, and so has no need of a sanitizer that was preloaded for the kernels.

    PostgreSQL deadlocks under one: a library's constructor allocates while it holds glibc's lock on message
    catalogues, the sanitizer starts up inside that call and releases the lock, and the count is left wrong.
    """
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return subprocess.run(command, check=True, env=environment, timeout=120, **options)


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

    def evaluate_file(self, expression, path, types=None):
        """On a file, through the database's own loader. Without `types` it chooses them, if it can."""
        cursor = self.connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS cells")
        if types:
            columns = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
            creation = f"CREATE TABLE cells ({columns});"
        if self.dialect == "sqlite":
            if not shutil.which("sqlite3"):
                pytest.skip("the sqlite3 shell is not installed")
            script = (
                [creation, f".import --csv --skip 1 '{path}' cells"]
                if types
                else [f".import --csv '{path}' cells"]
            )
            script += [".mode json", f"SELECT {expression} AS answer FROM cells ORDER BY rowid;"]
            try:
                done = run_program(
                    ["sqlite3", "-bail"], input="\n".join(script), capture_output=True, encoding="utf-8"
                )
            except subprocess.CalledProcessError as error:
                raise sqlite3.OperationalError(error.stderr) from None
            return [row["answer"] for row in json.loads(done.stdout)]
        if self.dialect == "postgres":
            cursor.execute(creation)
            with cursor.copy("COPY cells FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(path.read_bytes())
        elif types:
            cursor.execute(f"{creation} COPY cells FROM '{path}' (HEADER)")
        else:
            cursor.execute(f"CREATE TABLE cells AS FROM read_{path.suffix[1:]}('{path}')")
        cursor.execute(
            f"SELECT {expression} FROM cells ORDER BY {'ctid' if self.dialect == 'postgres' else 'rowid'}"
        )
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
            run_program(command, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", f"{folder}/log", "-o", f"-F -c listen_addresses='' -k {folder}", "-w", "start")
        try:
            with psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True) as connection:
                connection.execute("SET jit = off")  # compiling a large expression takes minutes
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
