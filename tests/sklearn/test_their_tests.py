"""The installed scikit-learn's tests of its trees, with our classes in their place."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import fasttree

MODULES = ["sklearn.tree.tests.test_tree", "sklearn.tree.tests.test_monotonic_tree"]
# docs/backend.md lists these.
DELIBERATE = {
    "test_almost_constant_feature",  # wants values within 1e-7 to count as equal, and our search is exact
    "test_huge_allocations",  # wants a huge max_leaf_nodes to run out of memory
}


def test_only_deliberate_differences_fail(tmp_path, monkeypatch):
    roots = Path(__file__).resolve().parents[2], Path(fasttree.__file__).parent.parent
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, roots)))
    options = ["-q", "--tb=short", "-p", "tests.sklearn.substitution", "--junitxml", "results.xml"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", *MODULES]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert run.returncode in (0, 1), run.stdout + run.stderr
    cases = [
        case
        for case in ElementTree.parse(tmp_path / "results.xml").iter("testcase")
        if case.find("skipped") is None
    ]
    failed = Counter(
        case.get("name").partition("[")[0]
        for case in cases
        if case.find("failure") is not None or case.find("error") is not None
    )
    assert failed.keys() <= DELIBERATE, run.stdout
    assert len(cases) > 250 and failed.total() <= 0.05 * len(cases)
