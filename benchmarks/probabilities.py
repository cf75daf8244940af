"""How good a pruned tree's probabilities are: python benchmarks/probabilities.py FOLDER

FOLDER has the tables that docs/accuracy.md names, in reference/, large/ and numeric/.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import ROOT, print_table, reference_tables
from sklearn.metrics import roc_auc_score

from fasttree import CARTClassifier

CHOICES = {
    "Default": {},
    '`criterion="entropy"`': {"criterion": "entropy"},
    '`cv_score="brier"`': {"cv_score": "brier"},
    '`cv_score="log_loss"`': {"cv_score": "log_loss"},
    '`cv_score="error", smoothing=0`': {"cv_score": "error", "smoothing": 0},
}
RARE_SHARES = (0.02, 0.03, 0.06)
MOST_ROWS = 40_000


def log_loss(probabilities: np.ndarray, classes: np.ndarray, y: np.ndarray) -> float:
    of_truth = (probabilities * (classes == y[:, None])).sum(axis=1)
    return float(-np.log(of_truth.clip(np.finfo(float).eps)).mean())


def read(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    X = pd.read_csv(path)
    return X, X.pop(X.columns[-1]).to_numpy()


def thinned(X: pd.DataFrame, y: np.ndarray, share: float, seed: int) -> Iterator[tuple]:
    """Training and test halves of the table, with its rarest class thinned to `share` at most."""
    rng = np.random.default_rng(seed)
    is_rare = y == pd.Series(y).value_counts().idxmin()
    n_rare = round(share / (1 - share) * np.count_nonzero(~is_rare))
    rows = np.append(np.flatnonzero(~is_rare), rng.permutation(np.flatnonzero(is_rare))[:n_rare])
    for half in np.array_split(rng.permutation(rows)[:MOST_ROWS], 2):
        yield X.iloc[half], is_rare[half]


def rare_class_row(path: Path, n_seeds: int) -> list[str]:
    X, y = read(path)
    results: dict[str, list] = {name: [] for name in CHOICES}
    for share in RARE_SHARES:
        for seed in range(n_seeds):
            train, (X_test, y_test) = thinned(X, y, share, seed)
            classes, rate = np.array([False, True]), train[1].mean()
            constant = log_loss(np.array([[1 - rate, rate]]), classes, y_test)
            for name, parameters in CHOICES.items():
                found = CARTClassifier(prune="cv", **parameters).fit(*train).predict_proba(X_test)
                ratio = log_loss(found, classes, y_test) / constant
                results[name].append((ratio, roc_auc_score(y_test, found[:, 1])))
    cells = [
        f"{ratios.mean():.2f}, {ratios.max():.3f}, {aucs.mean():.3f}"
        for ratios, aucs in (np.transpose(each) for each in results.values())
    ]
    return [path.name.split(".")[0], *cells]


def scored(parameters: dict, train: tuple, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Accuracy in percent, log loss and leaves."""
    model = CARTClassifier(prune="cv", **parameters).fit(*train)
    loss = log_loss(model.predict_proba(X), model.classes_, y)
    return np.array([100 * model.score(X, y), loss, model.get_n_leaves()])


def reference_score(parameters: dict, folder: Path) -> np.ndarray:
    by_table = []
    for _, X, y, folds, _ in reference_tables(folder):
        masks = [folds == fold for fold in np.unique(folds)]
        by_fold = [scored(parameters, (X[~held], y[~held]), X[held], y[held]) for held in masks]
        by_table.append(np.average(by_fold, axis=0, weights=np.sum(masks, axis=1)))
    return np.mean(by_table, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT.parent / "shared")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    folder, cell = arguments.folder, "{:.2f}, {:.3f} ({:.1f})".format
    warnings.filterwarnings("ignore", ".* are copies of other rows")

    adult_train, adult_test = (read(folder / "large" / f"adult_{part}.csv.gz") for part in ("train", "test"))
    print_table(
        ["Accuracy, log loss (leaves)", "Reference tables", "Adult"],
        [
            [
                name,
                cell(*reference_score(parameters, folder / "reference")),
                cell(*scored(parameters, adult_train, *adult_test)),
            ]
            for name, parameters in CHOICES.items()
        ],
    )
    paths = [folder / "large" / f"{name}.csv.gz" for name in ("adult_train", "flights")]
    paths += [*sorted((folder / "numeric").glob("*.csv.gz")), folder / "reference" / "credit_g.csv"]
    print_table(
        ["Mean ratio, worst ratio, AUC", *CHOICES], [rare_class_row(path, arguments.seeds) for path in paths]
    )


if __name__ == "__main__":
    main()
