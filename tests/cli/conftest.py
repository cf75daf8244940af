import csv
import io
import json
import shlex
from typing import NamedTuple

import pytest

from fasttree.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def record(self):
        """What --json printed."""
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def predictions(self):
        return [row["prediction"] for row in self.rows]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def succeed(run):
    """Runs a command line that must not fail."""

    def succeed(line):
        result = run(line)
        assert result.status == 0, result.err
        return result

    return succeed
