import json
import math
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree._kernels.pruning.leaf_tally import extra_errors
from fasttree.growth.local import LocalSource
from fasttree.model.validation import validated

TABLES = [
    "iris",
    "diabetes",
    "vote",
    "soybean",
    "breast_cancer",
    "credit_g",
    "labor",
    "contact_lenses",
    "stagec",
]
Z = NormalDist().inv_cdf(0.75)


@pytest.mark.parametrize(
    ("weight", "errors", "added"),
    [(1, 0, 0.75), (6, 0, 1.2378), (16, 1, 1.4757), (14, 5, 1.7611), (2.5, 0.4, 1.0159)],
)
def test_added_errors(weight, errors, added):
    assert extra_errors(weight, errors, 0.25, Z) == pytest.approx(added, abs=1e-4)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    ("run", "parameters"),
    [("pruned", {}), ("unpruned", {"prune": None}), ("no_raising", {"subtree_raising": False})],
)
def test_c45_gives_the_probabilities_of_j48(shared, name, run, parameters):
    recorded = json.loads((shared / "reference" / f"{name}.json").read_text())
    X = pd.read_csv(shared / "reference" / f"{name}.csv")
    y = X.pop(recorded["target"])
    model = fasttree.C45Classifier(**parameters).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), recorded["j48"][run]["probabilities"], atol=1e-4)


class Oracle:
    """Recursive pruning of nested dictionaries, over lists of (cells, class, weight)."""

    def __init__(self, model):
        self.tree, self.types, self.n_raised = model.tree_, model.schema_.types, 0

    def nested(self, node=0):
        tree, splits = self.tree, self.tree.splits
        if tree.is_leaf[node]:
            return None
        column, run = splits.column[node], slice(*splits.category_start[node : node + 2])
        names = [self.types[column].categories[code] for code in splits.category_code[run]]
        children = [self.nested(tree.first_child[node] + b) for b in range(tree.n_children[node])]
        keys = names if tree.multiway[node] else [0, 1]
        sides = dict(zip(names, splits.category_branch[run], strict=True))
        return {"node": node, "sides": sides, "children": dict(zip(keys, children, strict=True))}

    def divide(self, split, rows):
        tree, node = self.tree, split["node"]
        parts, blanks = {}, []
        for row in rows:
            value = row[0][tree.splits.column[node]]
            if pd.isna(value):
                key = None
            elif isinstance(value, str):
                key = value if tree.multiway[node] else split["sides"].get(value)
            else:
                key = int(value > tree.splits.threshold[node])
            if key is None and tree.blank_branch[node] >= 0:
                key = tree.blank_branch[node]
            (blanks if key is None else parts.setdefault(key, [])).append(row)
        known = sum(weigh(part) for part in parts.values())
        return {
            key: part + [(cells, label, weight * weigh(part) / known) for cells, label, weight in blanks]
            for key, part in sorted(parts.items())
        }

    def leaves(self, split, rows):
        if split is None:
            return [[weigh(row for row in rows if row[1] == label) for label in range(3)]]
        parts = self.divide(split, rows).items()
        return [leaf for key, part in parts for leaf in self.leaves(split["children"].get(key), part)]

    def estimate(self, split, rows):
        counts = [(sum(leaf), sum(leaf) - max(leaf)) for leaf in self.leaves(split, rows)]
        return sum(errors + extra_errors(weight, errors, 0.25, Z) for weight, errors in counts)

    def prune(self, split, rows):
        if split is None:
            return None
        parts = self.divide(split, rows)
        children = {key: self.prune(split["children"].get(key), part) for key, part in parts.items()}
        split = split | {"children": children}
        heaviest = children[max(reversed(parts), key=lambda key: round(weigh(parts[key]), 9))]
        as_leaf, as_tree, raised = (self.estimate(each, rows) for each in (None, split, heaviest))
        if as_leaf <= min(as_tree, raised) + 0.1 + 1e-6:
            return None
        if raised > as_tree + 0.1 + 1e-6:
            return split
        self.n_raised += 1
        return self.prune(heaviest, rows)


def weigh(rows):
    return math.fsum(row[2] for row in rows)


def random_table(seed, n_rows=120):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.integers(0, 12, n_rows) * 1.0, "b": rng.normal(size=n_rows)})
    for name, size in (("c", 3), ("d", 7)):
        X[name] = rng.choice(list("pqrstuv")[:size], n_rows)
    y = np.where(rng.random(n_rows) < 0.35, rng.integers(0, 3, n_rows), (X.a > 5) * 1 + X.d.isin(["p", "t"]))
    return X.mask(rng.random(X.shape) < 0.08 * (seed % 2)), y, rng.integers(1, 4, n_rows) ** (seed % 3 == 0)


@pytest.mark.parametrize(
    "make",
    [
        fasttree.C45Classifier,
        fasttree.ID3Classifier,
        fasttree.CARTClassifier,
        lambda **more: fasttree.CARTClassifier(missing="fractional", **more),
    ],
)
def test_pruning_agrees_with_plain_recursion(make):
    n_raised = 0
    for seed in range(12):
        X, y, weights = random_table(seed)
        oracle = Oracle(make(prune=None, max_depth=6).fit(X, y, weights))
        rows = list(zip(X.to_numpy().tolist(), y, weights, strict=True))
        expected = oracle.leaves(oracle.prune(oracle.nested(), rows), rows)
        tree = validated(make(prune="error", max_depth=6).fit(X, y, weights).model_).tree
        found = tree.class_weights()[tree.is_leaf].tolist()
        assert sorted(np.round(found, 6).tolist()) == sorted(np.round(expected, 6).tolist())
        n_raised += oracle.n_raised
    assert n_raised


@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_raised_nodes_describe_their_new_rows(seed):
    X, y, _ = random_table(seed, 400)
    model = fasttree.CARTClassifier(prune="error").fit(X, y)
    tree, visits = model.tree_, model.decision_path(X).toarray().T > 0
    for node, rows in enumerate(visits):
        assert tree.n_rows[node] == tree.weight[node] == rows.sum()
        assert tree.impurity[node] == pytest.approx(fasttree.gini(y[rows]))
        if 0 <= (column := tree.splits.column[node]) < 2:
            values, child = X.iloc[:, column], tree.first_child[node]
            assert tree.splits.below[node] == values[visits[child]].max()
            assert tree.splits.above[node] == values[visits[child + 1]].min()


@pytest.mark.parametrize("options", [{"oblique": True}, {"missing": "surrogate"}, {"missing": "fractional"}])
@pytest.mark.parametrize("seed", [1, 3, 5])
def test_the_pruned_tree_holds_the_rows_that_prediction_sends_it(options, seed):
    X, y, _ = random_table(seed, 500)
    y = np.where(X.a + 4 * X.b > 9, 0, y)
    model = fasttree.CARTClassifier(prune="error", **options).fit(X, y)
    visits = model.decision_path(X).toarray().T
    assert 2 < model.get_n_leaves() < fasttree.CARTClassifier(**options).fit(X, y).get_n_leaves()
    np.testing.assert_allclose(validated(model.model_).tree.class_weights(), visits @ np.eye(3)[y])


def test_a_chain_is_pruned_without_sending_every_row_down_it_again(monkeypatch):
    n_sent, outcomes = [], LocalSource.outcomes
    monkeypatch.setattr(
        LocalSource, "outcomes", lambda *asked: n_sent.append(len(asked[-1])) or outcomes(*asked)
    )
    rows = np.arange(1200)
    model = fasttree.CARTClassifier(prune="error").fit(rows[:, None], rows // 4 % 2)
    assert model.get_depth() == 299
    assert sum(n_sent) <= len(rows) * model.get_depth()


def test_costs_keep_a_split_that_errors_alone_would_prune():
    X, y = np.repeat([[0], [1]], 50, axis=0), np.repeat([0, 1], [85, 15])
    assert fasttree.CARTClassifier(prune="error").fit(X, y).get_n_leaves() == 1
    model = fasttree.CARTClassifier(prune="error", costs={(1, 0): 10}).fit(X, y)
    assert model.predict([[0], [1]]).tolist() == [0, 1]


def test_the_unit_of_costs_and_of_small_weights_does_not_matter():
    X, y, _ = random_table(1, 300)
    plain = fasttree.CARTClassifier(prune="error").fit(X, y).predict_proba(X)
    costs = {(true, said): 50 for true in range(3) for said in range(3) if true != said}
    scaled = fasttree.CARTClassifier(prune="error", costs=costs).fit(X, y, np.full(300, 2.0**-9))
    np.testing.assert_allclose(scaled.predict_proba(X), plain)
    assert scaled.tree_.weight[0] == pytest.approx(300 * 2.0**-9)


@pytest.mark.parametrize("seed", range(8))
def test_raising_keeps_the_limits_on_size(seed):
    X, y, _ = random_table(2 * seed, 400)
    tree = fasttree.C45Classifier(min_samples_leaf=3, max_leaf_nodes=20).fit(X, y).tree_
    assert tree.n_rows.min() >= 3
    assert tree.n_leaves <= 20


def test_a_monotonic_tree_stays_monotonic():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    model = fasttree.CARTClassifier(prune="error", monotonic_cst=[1, 0])
    model.fit(X, X.sum(axis=1) + rng.normal(size=600) > 0)
    assert model.get_n_leaves() > 2
    assert (model.predict_proba(X + np.array([0.5, 0]))[:, 1] >= model.predict_proba(X)[:, 1] - 1e-12).all()
