"""Time and memory at ten times the usual rows, columns, classes and categories."""

import pytest
import workloads

CASES = {
    "rows": (lambda n: workloads.dense(n), 100_000),
    "columns": (lambda n: workloads.dense(5000, n), 500),
    "classes": (lambda n: workloads.many_classes(100_000, n), 200),
    "categories": (lambda n: workloads.categorical(200_000, n), 5000),
}


@pytest.mark.parametrize("what", CASES)
def test_ten_times(stopwatch, scaled, what):
    make, usual = CASES[what]
    few, many = make(scaled(usual, 2)), make(10 * scaled(usual, 2))
    theirs = stopwatch.other(lambda: workloads.cart(few[1], n_jobs=1).fit(*few))
    ours = stopwatch.ours(lambda: workloads.cart(many[1], n_jobs=1).fit(*many))
    stopwatch.compare(f"full tree, {10 * scaled(usual, 2):,} {what}", ours, f"a tenth of the {what}", theirs)
