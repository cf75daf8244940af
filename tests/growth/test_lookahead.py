"""The look-ahead search against brute force, and against the greedy tree."""

import itertools
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree import CARTClassifier, CARTRegressor
from fasttree.cli import main
from fasttree.growth.lookahead import first_tests, grow


def least_loss(X, y, weights, loss_of, depth, n_leaves, least_rows=1, rows_to_split=2, least_weight=0):
    """Of every tree of cuts, with the blanks on either side."""

    @cache
    def best(rows, depth, n_leaves):
        own = np.array(rows)
        found = loss_of(y[own], weights[own])
        if depth == 0 or n_leaves == 1 or len(own) < rows_to_split:
            return found
        for cells in X[own].T:
            for value, blanks_first in itertools.product(set(cells[~np.isnan(cells)]), (False, True)):
                is_first = (cells <= value) | (np.isnan(cells) & blanks_first)
                sides = own[is_first], own[~is_first]
                if all(len(side) >= least_rows and weights[side].sum() >= least_weight for side in sides):
                    for n_first in range(1, n_leaves):
                        first = best(tuple(sides[0]), depth - 1, n_first)
                        found = min(found, first + best(tuple(sides[1]), depth - 1, n_leaves - n_first))
        return found

    return best(tuple(weights.nonzero()[0]), depth, n_leaves)


COSTS = np.array([[0, 3, 1], [1, 0.25, 1], [5, 1, 0]])
LOSSES = {
    "error": lambda y, w: min(w[y != label].sum() for label in range(3)),
    "cost": lambda y, w: (w @ COSTS[y]).min(),
    "squares": lambda y, w: w @ (y - np.average(y, weights=w)) ** 2,
}


def learner(loss, **options):
    if loss == "squares":
        return CARTRegressor(**options)
    return CARTClassifier(costs=dict(np.ndenumerate(COSTS)) if loss == "cost" else None, **options)


def training_loss(loss, model, X, y, weights):
    answers = model.predict(X)
    if loss == "squares":
        return weights @ (answers - y) ** 2
    return weights @ (COSTS[y, answers] if loss == "cost" else answers != y)


@pytest.mark.parametrize("loss", LOSSES)
@given(
    seed=st.integers(0, 10**6),
    n_values=st.sampled_from([2, 5, 1000]),
    size=st.sampled_from([(1, None), (2, None), (2, None), (None, 3), (2, 4)]),
    limits=st.sampled_from([(1, 2, 0), (1, 2, 0), (4, 2, 0), (1, 12, 0), (1, 2, 0.15)]),
    is_weighted=st.booleans(),
    blank_share=st.sampled_from([0, 0.2]),
)
def test_two_levels_are_the_best_of_all(loss, seed, n_values, size, limits, is_weighted, blank_share):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(n_values, size=(20, 2)).astype(float), np.append([0, 1, 2], rng.integers(3, size=17))
    X[rng.random(X.shape) < blank_share] = np.nan
    weights = rng.choice([0, 0.3, 1, 2.7], 20, p=[0.1, 0.3, 0.3, 0.3]) if is_weighted else np.ones(20)
    names = "max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split", "min_weight_fraction_leaf"
    model = learner(loss, search="lookahead", **dict(zip(names, size + limits, strict=True))).fit(
        X, y, weights
    )
    expected = least_loss(
        X, y, weights, LOSSES[loss], size[0] or 2, size[1] or 4, *limits[:2], limits[2] * weights.sum() - 1e-9
    )
    assert training_loss(loss, model, X, y, weights) == pytest.approx(expected)


def test_no_range_of_cuts_is_dropped_wrongly_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 3)), rng.integers(2, size=300)

    def stump_errors(rows):
        steps = (2 * y[rows] - 1)[X[rows].argsort(axis=0)].cumsum(axis=0)
        return (rows.sum() - (abs(steps) + abs(steps[-1] - steps)).max()) / 2

    sides = [cells <= value for cells in X.T for value in np.sort(cells)[:-1]]
    model = CARTClassifier(search="lookahead", max_depth=2).fit(X, y)
    assert (model.predict(X) != y).sum() == min(stump_errors(side) + stump_errors(~side) for side in sides)


def mixed(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.standard_normal(n_rows),
            "count": rng.integers(6, size=n_rows),
            "colour": rng.choice(list("abcdef"), n_rows),
            "day": np.datetime64("2020-01-01") + rng.integers(900, size=n_rows),
            "serial": rng.integers(2**60, size=n_rows),
        }
    )
    score = X["size"] * (X["count"] - 2.5) + X.colour.isin(list("be")) * (X.day > "2021") + (X.serial > 2**59)
    X.loc[rng.random(n_rows) < 0.1, "size"] = np.nan
    X.loc[rng.random(n_rows) < 0.1, "colour"] = None
    return X, np.digitize(score + rng.standard_normal(n_rows), [0, 1.5]), rng.integers(4, size=n_rows) / 3


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "size", [{"max_depth": 4}, {"max_leaf_nodes": 7}, {"max_depth": 3, "max_leaf_nodes": 6}]
)
@pytest.mark.parametrize("is_large", [False, True])
def test_it_beats_the_greedy_tree_within_the_limits(monkeypatch, tmp_path, loss, size, is_large):
    if is_large:
        monkeypatch.setattr(grow, "MOST_ROWS", 1500)
        monkeypatch.setattr(first_tests, "ROWS_FOR_TRIALS", 400)
    X, y, weights = mixed(3000, 0)
    greedy, found = (
        learner(loss, search=way, min_samples_leaf=40, **size).fit(X, y, weights)
        for way in ("greedy", "lookahead")
    )
    assert training_loss(loss, found, X, y, weights) < training_loss(loss, greedy, X, y, weights)
    assert found.get_depth() <= size.get("max_depth", 6)
    assert found.get_n_leaves() <= size.get("max_leaf_nodes", 16)
    tree, leaves = found.tree_, found.apply(X[weights > 0])
    assert tree.n_rows.min() >= 40
    assert np.array_equal(np.bincount(leaves, minlength=tree.n_nodes), tree.n_rows * tree.is_leaf)
    found.save(tmp_path / "model.json")
    assert fasttree.load(tmp_path / "model.json").to_text() == found.to_text()


@given(seed=st.integers(0, 10**6), loss=st.sampled_from(sorted(LOSSES)), n_leaves=st.integers(2, 12))
def test_it_is_never_worse_on_a_small_table(seed, loss, n_leaves):
    X, y, weights = mixed(40, seed)
    y[:3], weights[:3] = range(3), 1
    greedy, found = (
        training_loss(
            loss, learner(loss, search=way, max_leaf_nodes=n_leaves).fit(X, y, weights), X, y, weights
        )
        for way in ("greedy", "lookahead")
    )
    assert found <= greedy + 1e-9


@pytest.mark.parametrize("size", [{"max_depth": 2}, {"max_depth": 3}, {"max_leaf_nodes": 4}])
@pytest.mark.parametrize("kind", ["numbers", "text", "sparse"])
def test_it_finds_a_parity_that_no_single_split_shows(size, kind):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 30)) if kind == "text" else rng.random((2000, 30)).round(3)
    y = (X[:, 17] > 0.5) ^ (X[:, 23] > 0.5)
    X = {"numbers": X, "text": X.astype(str), "sparse": scipy.sparse.csr_matrix(X)}[kind]
    model = CARTClassifier(search="lookahead", **size).fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1, 4)


@pytest.mark.parametrize("size", [{"max_depth": 2}, {"max_depth": 4}, {"max_leaf_nodes": 6}])
def test_threads_do_not_change_the_tree(size):
    X, y, weights = mixed(9000, 1)
    fits = (CARTRegressor(search="lookahead", n_jobs=count, **size).fit(X, y, weights) for count in (1, 3))
    assert len({model.to_text() for model in fits}) == 1


def test_risks_are_ranked_where_no_split_saves_an_error():
    X, y = [[0]] * 10 + [[1]] * 10, [0] * 17 + [1] * 3
    model = CARTClassifier(search="lookahead", max_depth=2).fit(X, y)
    assert model.predict_proba([[0], [1]])[:, 1].tolist() == [0, 0.3]


def test_thresholds_are_midpoints_within_their_node():
    X, y = np.array([[0, 1], [0, 3], [1, 0], [1, 10], [0, 0], [1, 12]]), [0, 1, 1, 0, 0, 0]
    model = CARTClassifier(search="lookahead", max_depth=2).fit(X, y)
    assert model.tree_.splits.threshold[:3].tolist() == [0.5, 2, 5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_depth": None}, "Set max_depth or max_leaf_nodes"),
        ({"oblique": True}, "oblique=True"),
        ({"criterion": "poisson"}, "criterion='poisson'"),
        ({"missing": "surrogate"}, "missing='surrogate'"),
        ({"monotonic_cst": [1]}, "monotonic_cst"),
        ({"search": "best"}, "'greedy', 'lookahead'"),
    ],
)
def test_what_it_cannot_do_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        CARTRegressor(**{"search": "lookahead", "max_depth": 2, **options}).fit([[0], [1]], [0, 1])


def test_several_targets_are_refused():
    with pytest.raises(ValueError, match="search='lookahead'"):
        CARTRegressor(search="lookahead", max_depth=2).fit([[0], [1]], [[0, 1], [1, 0]])


def test_the_command_searches_and_scores_by_folds(tmp_path, capsys):
    X = np.random.default_rng(0).random((300, 3))
    pd.DataFrame(X).add_prefix("x").assign(y=(X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)).to_csv(
        tmp_path / "t.csv", index=False
    )
    arguments = ["fit", str(tmp_path / "t.csv"), "--target", "y", "--search", "lookahead"]
    assert main([*arguments, "--max-depth", "2"]) == 0
    assert "4 leaves" in capsys.readouterr().out
    assert main(arguments) == 2
    assert "--max-depth or --max-leaves" in capsys.readouterr().err
