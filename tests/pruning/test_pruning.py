"""Pruning, against every subtree of a small tree and against refitting fold by fold."""

import itertools
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

import fasttree
from fasttree import CARTClassifier, CARTRegressor, ID3Classifier


def noisy(seed, n_rows, n_classes):
    rng = np.random.default_rng(seed)
    numbers, kinds = rng.normal(size=(2, n_rows)), rng.integers(0, 4, n_rows)
    score = numbers[0] + kinds % 2 + rng.normal(size=n_rows)
    X = pa.table({"a": numbers[0], "b": numbers[1], "kind": kinds.astype(str)})
    return X, score.argsort().argsort() * n_classes // n_rows if n_classes else score


def subtrees(tree, node=0):
    """(leaves, impurity) of every way to prune."""
    ways = [(1, tree.impurity[node] * tree.weight[node] / tree.weight[0])]
    if tree.n_children[node]:
        below = [subtrees(tree, tree.first_child[node] + branch) for branch in range(tree.n_children[node])]
        ways += [tuple(map(sum, zip(*parts, strict=True))) for parts in itertools.product(*below)]
    return ways


def size_and_impurity(model):
    tree = model.tree_
    return tree.n_leaves, tree.impurity[tree.is_leaf] @ tree.weight[tree.is_leaf] / tree.weight[0]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("kind", "n_classes"), [(CARTClassifier, 2), (ID3Classifier, 3), (CARTRegressor, 0)])
def test_pruned_trees_are_the_best_of_all_subtrees(kind, n_classes, seed):
    X, y = noisy(seed, 40, n_classes)
    model = kind(max_depth=4).fit(X, y)
    ways = subtrees(model.tree_)
    path = model.cost_complexity_pruning_path(X, y)
    assert path.ccp_alphas[0] == 0
    assert (np.diff(path.ccp_alphas) > 0).all()
    for alpha, impurity in zip(path.ccp_alphas[1:], path.impurities[1:], strict=True):
        least = min(way[1] + alpha * way[0] for way in ways)
        smallest = min(way for way in ways if way[1] + alpha * way[0] <= least + 1e-12)
        assert size_and_impurity(kind(max_depth=4, ccp_alpha=alpha).fit(X, y)) == pytest.approx(smallest)
        assert impurity == pytest.approx(smallest[1])
        assert model.pruned(ccp_alpha=alpha * 0.999999).get_n_leaves() > smallest[0]
    for max_leaves in range(1, model.get_n_leaves() + 2):
        n_leaves, impurity = size_and_impurity(model.pruned(max_leaves=max_leaves))
        assert n_leaves <= max_leaves
        assert impurity == pytest.approx(min(way[1] for way in ways if way[0] <= max_leaves))


def best_gains(tree, node=0):
    """The most gain for each number of leaves, by the textbook's table for every node."""
    below = {0: tree.gains[node]} if tree.n_children[node] else {}
    for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
        joined = {}
        for (leaves, gain), (more, extra) in itertools.product(
            below.items(), best_gains(tree, child).items()
        ):
            joined[leaves + more] = max(joined.get(leaves + more, 0), gain + extra)
        below = joined
    return {1: 0.0} | below


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "n_classes"), [(CARTClassifier, 2), (ID3Classifier, 3), (CARTRegressor, 0)])
def test_the_best_subtree_of_a_large_tree(kind, n_classes, seed):
    model = kind().fit(*noisy(seed, 200, n_classes))
    best = best_gains(model.tree_)
    for max_leaves in range(1, model.get_n_leaves(), 3):
        tree = model.pruned(max_leaves=max_leaves).tree_
        gain = max(gain for leaves, gain in best.items() if leaves <= max_leaves)
        assert tree.gains[~tree.is_leaf].sum() == pytest.approx(gain)
        assert tree.n_leaves == min(leaves for leaves in best if best[leaves] >= gain * (1 - 1e-12))


def test_halving_a_chain_takes_memory_in_proportion():
    model = CARTClassifier().fit(np.arange(4000.0)[:, None], np.arange(4000) % 2)
    tracemalloc.start()
    try:
        assert 1990 < model.pruned(max_leaves=2000).get_n_leaves() <= 2000
        assert tracemalloc.get_traced_memory()[1] < 1000 * model.tree_.n_nodes
    finally:
        tracemalloc.stop()


def test_the_path_is_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.random((500, 3), np.float32)
    y = X[:, 0] + rng.normal(size=500)
    ours, theirs = (
        kind().cost_complexity_pruning_path(X, y) for kind in (CARTRegressor, DecisionTreeRegressor)
    )
    assert ours.ccp_alphas == pytest.approx(theirs.ccp_alphas, abs=1e-12)
    assert ours.impurities == pytest.approx(theirs.impurities, abs=1e-12)


@pytest.mark.parametrize(
    ("model", "n_classes", "loss"),
    [
        (
            CARTClassifier(category_penalty=False, cv_score="error", smoothing=0),
            3,
            lambda truth, answer: 1.0 * (truth != answer),
        ),
        (
            CARTClassifier(category_penalty=False, costs={(1, 0): 4}, smoothing=0),
            2,
            lambda truth, answer: 4.0 * (truth > answer) + (truth < answer),
        ),
        (CARTRegressor(category_penalty=False), 0, lambda truth, answer: (truth - answer) ** 2),
    ],
)
def test_cross_validation_equals_refitting_each_fold(model, n_classes, loss):
    X, y = noisy(1, 150, n_classes)
    X = X.drop_columns("kind")
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    folds = list(KFold(3, shuffle=True, random_state=0).split(y))
    unpruned = type(model)(**model.get_params())
    results = model.set_params(prune="cv", cv=folds, max_depth=5).fit(X, y, weights).cv_results_
    alphas = results["ccp_alpha"]
    losses = np.zeros((len(alphas), len(y)))
    for train, test in folds:
        grown = unpruned.set_params(max_depth=5).fit(X.take(train), y[train], weights[train])
        for index, alpha in enumerate([*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]):
            losses[index, test] = loss(y[test], grown.pruned(ccp_alpha=alpha).predict(X.take(test)))
    means = losses @ weights / weights.sum()
    errors = np.sqrt((losses - means[:, None]) ** 2 @ weights / weights.sum() / len(y))
    assert results["mean_error"] == pytest.approx(means)
    assert results["standard_error"] == pytest.approx(errors)
    for prune, allowance in (("cv", 0), ("cv-1se", errors[means.argmin()])):
        chosen = np.flatnonzero(means <= means.min() + allowance + 1e-12)[-1]
        model.set_params(prune=prune).fit(X, y, weights)
        assert (model.ccp_alpha_, model.get_n_leaves()) == (alphas[chosen], results["n_leaves"][chosen])


@pytest.mark.parametrize("prune", ["cv", "cv-1se", "reduced-error", "early-stop"])
@pytest.mark.parametrize(("kind", "n_classes"), [(CARTClassifier, 2), (ID3Classifier, 2), (CARTRegressor, 0)])
def test_pruning_beats_the_full_tree_on_noise(kind, n_classes, prune):
    training, test = noisy(2, 2000, n_classes), noisy(3, 4000, n_classes)
    full, pruned = kind().fit(*training), kind(prune=prune).fit(*training)
    assert pruned.score(*test) > full.score(*test) + 0.02
    assert pruned.get_n_leaves() < full.get_n_leaves()


@pytest.fixture(scope="module")
def adult(shared):
    return [
        fasttree.read_table(shared / f"large/adult_{part}.csv.gz", target="income")
        for part in ("train", "test")
    ]


def test_adult_is_accurate_and_small(adult):
    model = CARTClassifier(prune="cv").fit(*adult[0])
    assert model.score(*adult[1]) >= 0.858
    assert model.get_n_leaves() <= 150


def test_a_column_of_random_categories_costs_little(adult):
    rng = np.random.default_rng(0)
    spoiled = [
        (X.append_column("noise", pa.array(rng.integers(0, 3000, len(X)).astype(str))), y) for X, y in adult
    ]
    clean, noisy = (CARTClassifier(prune="cv").fit(*train).score(*test) for train, test in (adult, spoiled))
    assert noisy >= clean - 0.003


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_many_categories_are_used_only_if_they_carry_signal(n_classes):
    rng = np.random.default_rng(0)
    place, noise = rng.integers(0, 2000, (2, 30_000))
    number = rng.normal(size=30_000)
    score = rng.normal(size=2000)[place] + number + rng.normal(size=30_000)
    y = score.argsort().argsort() * n_classes // 30_000 if n_classes else score
    X = pa.table({"noise": noise.astype(str), "place": place.astype(str), "number": number})
    importances = (CARTClassifier if n_classes else CARTRegressor)(prune="cv").fit(X, y).feature_importances_
    assert importances[0] < 0.01
    assert importances[1] > 0.25
