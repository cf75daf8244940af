"""Ten-fold accuracy and size beside the peers' recorded results: python benchmarks/accuracy.py FOLDER

FOLDER has NAME.csv, NAME.folds.csv and NAME.json for each table; docs/accuracy.md describes them.
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import fasttree  # noqa: E402

C50_TREE, PLAIN_CART, OBLIQUE = "C5.0 tree", 'CART, `prune="cv-1se"`', 'Oblique CART, `prune="cv-1se"`'
# Each model, with the key of its peer's results.
MODELS: dict[str, tuple[Any, str | None]] = {
    'CART, `prune="cv"`': (fasttree.CARTClassifier(prune="cv"), "sklearn_cv"),
    "C4.5": (fasttree.C45Classifier(), "j48"),
    C50_TREE: (fasttree.C50Classifier(), "c50"),
    "C5.0 rules": (fasttree.C50Classifier(rules=True), "c50_rules"),
    "C5.0, ten trials": (fasttree.C50Classifier(trials=10), "c50_boost10"),
    OBLIQUE: (fasttree.CARTClassifier(oblique=True, prune="cv-1se"), None),
    PLAIN_CART: (fasttree.CARTClassifier(prune="cv-1se"), None),
}


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: np.ndarray
    folds: np.ndarray
    peers: dict[str, Any]

    @property
    def is_mostly_numeric(self) -> bool:
        return 2 * self.X.select_dtypes("number").shape[1] > self.X.shape[1]


def reference_tables(folder: Path) -> list[Table]:
    tables = []
    for path in sorted(folder.glob("*.json")):
        recorded = json.loads(path.read_text())
        if recorded["task"] == "classification":
            X, folds = pd.read_csv(path.with_suffix(".csv")), pd.read_csv(path.with_suffix(".folds.csv"))
            y = X.pop(recorded["target"]).to_numpy()
            tables.append(Table(path.stem, X, y, folds["fold"].to_numpy(), recorded["cv"]))
    return tables


def bundled_tables() -> list[Table]:
    tables = []
    for name in ("wine", "digits", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        folds = np.zeros(len(y), int)
        for fold, (_, test) in enumerate(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y)):
            folds[test] = fold
        tables.append(Table(f"sklearn {name}", X, y.to_numpy(), folds, {}))
    return tables


def cross_validate(model: Any, table: Table) -> tuple[float, float]:
    """The accuracy in percent, pooled over the folds, and the mean number of leaves or rules."""
    n_right, sizes = 0, []
    for fold in np.unique(table.folds):
        held = table.folds == fold
        fitted = clone(model).fit(table.X[~held], table.y[~held])
        n_right += np.count_nonzero(fitted.predict(table.X[held]) == table.y[held])
        sizes.append(fitted.get_n_leaves())
    return 100 * n_right / len(table.y), float(np.mean(sizes))


def recorded(table: Table, peer: str) -> tuple[float, float]:
    return table.peers[peer]["accuracy"], table.peers[peer].get("mean_leaves", np.nan)


def cell(results: list[tuple[float, float]]) -> str:
    accuracy, size = np.mean(results, axis=0)
    return f"{accuracy:.2f}" + ("" if np.isnan(size) else f" ({size:.1f})")


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for cells in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(cells)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT.parent / "shared" / "reference")
    folder = parser.parse_args().folder
    if not (tables := reference_tables(folder)):
        parser.error(f"{folder} has no classification tables")
    everything = tables + bundled_tables()
    results = {
        name: {
            table.name: cross_validate(model, table)
            for table in (tables if peer and name != C50_TREE else everything)
        }
        for name, (model, peer) in MODELS.items()
    }

    def ours(name: str, some: list[Table]) -> str:
        return cell([results[name][table.name] for table in some])

    peers = {name: peer for name, (_, peer) in MODELS.items() if peer}
    print_table(
        ["Model", "fasttree", "Peer", "Peer's result"],
        [
            [name, ours(name, tables), f"`{peer}`", cell([recorded(table, peer) for table in tables])]
            for name, peer in peers.items()
        ],
    )
    print_table(
        ["Table: fasttree / peer", *peers],
        [
            [
                table.name,
                *(f"{ours(name, [table])} / {cell([recorded(table, peer)])}" for name, peer in peers.items()),
            ]
            for table in tables
        ],
    )
    numeric = [table for table in everything if table.is_mostly_numeric]
    groups = {table.name: [table] for table in numeric} | {
        "Mean of these": numeric,
        "Mean of the other tables": [table for table in tables if not table.is_mostly_numeric],
    }
    names = [OBLIQUE, PLAIN_CART, C50_TREE]
    print_table(
        ["Mostly numeric table", *names],
        [[group, *(ours(name, some) for name in names)] for group, some in groups.items()],
    )


if __name__ == "__main__":
    main()
