"""Oblique trees beside C5.0's tree, on public tables of numbers: python benchmarks/oblique.py FOLDER

public_tables.py says where the tables come from, and writes FOLDER. Absent tables are skipped.
"""

from __future__ import annotations

import argparse
import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from accuracy import fasttree, print_table
from public_tables import HELD_OUT, NAMES
from sklearn.model_selection import StratifiedKFold

from fasttree.pruning import refitting

HEADINGS = ["Rows, columns, classes", "C5.0 tree", "Oblique, not refitted", "Oblique"]
FEW_ROWS = 2000  # a smaller table is dealt into folds three times


def measure(model: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Five-fold means of the accuracy in percent, the leaves, the terms of a split, and the seconds."""
    results = []
    for seed in range(3 if len(y) < FEW_ROWS else 1):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            start = time.process_time()
            tree = model.fit(X[train], y[train]).tree_
            seconds = time.process_time() - start
            n_terms = len(tree.splits.term_column) + np.count_nonzero(tree.splits.column >= 0)
            accuracy = 100 * model.score(X[test], y[test])
            results.append([accuracy, tree.n_leaves, n_terms / max(1, tree.n_leaves - 1), seconds])
    return np.mean(results, axis=0)


def compare(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    oblique = fasttree.CARTClassifier(oblique=True, prune="cv-1se", n_jobs=1)
    with mock.patch.object(refitting, "_N_PASSES", 0):
        not_refitted = measure(oblique, X, y)
    return np.array([measure(fasttree.C50Classifier(n_jobs=1), X, y), not_refitted, measure(oblique, X, y)])


def cells(results: np.ndarray) -> list[str]:
    (accuracy, leaves, *_), *oblique = results
    return [f"{accuracy:.2f} ({leaves:.1f})", *(f"{a:.2f} ({n:.1f} of {k:.1f})" for a, n, k, _ in oblique)]


def report(title: str, paths: list[Path]) -> None:
    rows, results = [], []
    for path in paths:
        table = pd.read_csv(path)
        y, X = table.pop("class").factorize(sort=True)[0], table.to_numpy(float)
        results.append(compare(X, y))
        rows.append([path.stem, f"{len(y):,}, {X.shape[1]}, {y.max() + 1}", *cells(results[-1])])
    print_table([title, *HEADINGS], [*rows, ["Mean", "", *cells(np.mean(results, axis=0))]])
    c50, not_refitted, oblique = np.transpose(results, (1, 2, 0))
    gains, slowdowns = oblique[0] - c50[0], oblique[3] / not_refitted[3]
    print(
        f"Over C5.0: {gains.mean():+.2f} points (median {np.median(gains):+.2f}), with "
        f"{np.mean(oblique[1] / c50[1]):.2f} of its leaves. Refitting takes the time to "
        f"{slowdowns.mean():.2f} times, and at most {slowdowns.max():.2f}.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true", help="the tables that no design is tuned to")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".* are copies of other rows")
    paths = [arguments.folder / f"{name}.csv" for name in NAMES if (name in HELD_OUT) == arguments.held_out]
    if not (paths := [path for path in paths if path.exists()]):
        parser.error(f"{arguments.folder} has none of the tables; write them with public_tables.py")
    report("Held-out table" if arguments.held_out else "Tuning table", paths)


if __name__ == "__main__":
    main()
