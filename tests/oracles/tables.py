"""Tables that the tests of several packages fit."""

import math

import numpy as np
import pyarrow as pa

# Values that a threshold must part, though rounding or overflow could merge them.
CLOSE_OR_EXTREME_PAIRS = [
    (16777216, 16777217),
    (1_700_000_000, 1_700_000_001),
    (1e-9, 2e-9),
    (2**62, 2**62 + 1),
    (-(2**63) + 1, 2**63 - 1),
    (0.1, math.nextafter(0.1, 1)),
    (1.0, math.nextafter(1, 2)),
    (0.0, 5e-324),
    (-1e308, 1e308),
    (1e308, 1.7e308),
    (1e308, math.inf),
    (-math.inf, math.inf),
    (-math.inf, 0.0),
    (0.0, math.inf),
]
TYPES = {"age": "DOUBLE PRECISION", "income": "DOUBLE PRECISION", "job": "TEXT", "owner": "BOOLEAN"}
JOBS = ["O'Brien", "a,b", '"q"', "<script>", "=1+1", "50%", "青绿"]


def people(seed, blank_share, jobs=JOBS, n_rows=200):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 70, n_rows).astype(float), rng.lognormal(10, 1, n_rows)
    job, owner = rng.integers(len(jobs), size=n_rows), age + rng.normal(0, 10, n_rows) > 45
    cells = age, income, np.array(jobs)[job], owner
    columns = [pa.array(column, mask=rng.random(n_rows) < blank_share) for column in cells]
    labels = np.digitize(age / 20 + job % 3 + (income > 3e4) + rng.normal(0, 0.4, n_rows), [3, 4.5])
    return pa.table(columns, names=list(TYPES)), np.array(["a", "b", "c"])[labels]
