"""The look-ahead search beside the greedy tree, ConTree and LicketySPLIT.

    python benchmarks/lookahead.py FILE...

Each file is a CSV of numbers with the class last; docs/lookahead.md names the tables. A peer that is not
installed is passed over. Times are processor seconds on one thread.
"""

import argparse
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from fasttree import CARTClassifier

SIZES = [("max_depth", depth) for depth in (2, 3, 4, 5)] + [("max_leaf_nodes", count) for count in (8, 16)]
PEER_CUTS = 64


def read(path):
    table = pd.read_csv(path)
    X, y = table.iloc[:, :-1].to_numpy(float), pd.factorize(table.iloc[:, -1], sort=True)[0]
    return train_test_split(X, y, test_size=0.3, random_state=0)


def as_cuts(X, X_test):
    """LicketySPLIT takes columns of 0 and 1. Making them is not timed."""
    levels = np.arange(1, PEER_CUTS + 1) / (PEER_CUTS + 1)
    cuts = [np.unique(np.quantile(cells, levels, method="lower")) for cells in X.T]
    return (
        np.hstack([cells[:, None] <= own for cells, own in zip(rows.T, cuts, strict=True)]).astype(np.uint8)
        for rows in (X, X_test)
    )


def measure(model, X, X_test, y, y_test):
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    return 100 * np.mean(model.predict(X) == y), 100 * np.mean(model.predict(X_test) == y_test), seconds


def ours(search, size, table):
    return measure(CARTClassifier(search=search, n_jobs=1, **dict([size])), *table)


def contree(size, table):
    from pycontree import ConTree

    return measure(ConTree(max_depth=size[1]), *table)


def licketysplit(size, table):
    from licketysplit import LicketySPLITClassifier

    model = LicketySPLITClassifier(lambda_leaf=0.0, depth_budget=size[1])
    return measure(model, *as_cuts(*table[:2]), *table[2:])


def learners(size):
    found = {search: partial(ours, search) for search in ("greedy", "lookahead")}
    if size == ("max_depth", 2) and find_spec("pycontree"):
        found["ConTree"] = contree
    elif size[0] == "max_depth" and size[1] > 2 and find_spec("licketysplit"):
        found["LicketySPLIT"] = licketysplit
    return found


def ratios(results):
    """Table by table, against the look-ahead."""
    pairs = results.query("learner != 'lookahead'").merge(
        results.query("learner == 'lookahead'"), on=["table", "size"], suffixes=("", " ahead")
    )
    pairs["its time over ours"] = pairs["seconds"] / pairs["seconds ahead"]
    pairs["our training error over its"] = (100 - pairs["training % ahead"]) / (100 - pairs["training %"])
    wanted = {"its time over ours": ["min", "median", "max"], "our training error over its": "mean"}
    return pairs.groupby(["size", "learner"]).agg(wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    warm_up = CARTClassifier(search="lookahead", max_depth=3)  # so that imports are not timed
    warm_up.fit(np.eye(4), [0, 1, 0, 1])
    records = [
        (path.name.partition(".")[0], f"{size[0]}={size[1]}", name, *learner(size, table))
        for path in parser.parse_args().files
        for table in [read(path)]
        for size in SIZES
        for name, learner in learners(size).items()
    ]
    results = pd.DataFrame(records, columns=["table", "size", "learner", "training %", "test %", "seconds"])
    print(results.round(3).to_string(index=False), end="\n\n")
    print(results.groupby(["size", "learner"]).mean(numeric_only=True).round(3), end="\n\n")
    print(ratios(results).round(2).to_string())


if __name__ == "__main__":
    main()
