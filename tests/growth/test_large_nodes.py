"""The search through bins finds what the presorted search does, wherever the one hands over to the other."""

from contextlib import contextmanager, nullcontext

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree
from fasttree._kernels.growth import partition
from fasttree.data.schema import Target
from fasttree.estimators import base
from fasttree.growth import fragments
from fasttree.growth.large import bins, pilot, rows, search, sizes
from tests.growth.test_exact import (
    as_table,
    cart,
    mixed_table,
    noisy_rows,
    shape_of,
    small_tables,
    uneven_table,
)
from tests.oracles.brute_force import assert_every_split_is_best

CRITERIA = ["gini", "entropy", "squared_error", "poisson"]


@contextmanager
def through_bins(subtree_rows=0, n_bins=255, block_rows=64, most_fetched=16, sample_rows=500):
    """Treat every table as large. Yields a list of the number of large nodes that each search had."""
    searched, narrow = [], search.LargeNodes._narrow

    def counting(self, frontier, nodes, arguments):
        found, failed = narrow(self, frontier, nodes, arguments)
        searched.append(len(nodes) - len(failed))
        return found, failed

    with pytest.MonkeyPatch.context() as patch:
        for module, name, value in [
            (sizes, "LARGE_TABLE", 0),
            (sizes, "SUBTREE_ROWS", subtree_rows),
            (sizes, "ROWS_PER_TALLY", 0),
            (sizes, "LOOK_COST", 1e-9),
            (pilot, "BEYOND_NOISE", 0),
            (bins, "KNOWN_BINS", n_bins),
            (bins, "SAMPLE_ROWS", sample_rows),
            (rows, "BLOCK_ROWS", block_rows),
            (rows, "LEAST_TASK", 1),
            (search, "FEW_CELLS", most_fetched),
            (search.LargeNodes, "_narrow", counting),
        ]:
            patch.setattr(module, name, value)
        yield searched


paths = st.fixed_dictionaries(
    {
        "subtree_rows": st.sampled_from([0, 0, 4, 12, 100]),
        "n_bins": st.sampled_from([3, 8, 255]),
        "block_rows": st.sampled_from([7, 64]),
        "most_fetched": st.sampled_from([0, 16, 1000]),
        "sample_rows": st.sampled_from([2, 30, 500]),
    }
)


def assert_same_tree(found, expected):
    for name in ("n_children", "n_rows", "blank_branch", "saw_blanks", "multiway", "class_index"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
    for name in (
        "column",
        "threshold",
        "integer_threshold",
        "below",
        "above",
        "category_code",
        "category_branch",
    ):
        np.testing.assert_array_equal(getattr(found.splits, name), getattr(expected.splits, name), name)
    for name in ("weight", "value", "impurity", "class_weight"):
        ours, theirs = getattr(found, name), getattr(expected, name)
        np.testing.assert_allclose(ours, theirs, 1e-9, 1e-14 * np.abs(theirs).max(initial=0), err_msg=name)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=80)
@given(small_tables(), st.integers(1, 3), st.sampled_from(["learned", "learned", "fractional"]), paths)
def test_small_tables_equal_brute_force(criterion, data, min_rows, missing, path):
    table, kinds = data
    _, y, weights = zip(*table, strict=True)
    with through_bins(**path):
        model = cart(criterion, min_samples_leaf=min_rows, missing=missing).fit(
            as_table(table, kinds), y, weights
        )
    assert_every_split_is_best(model, table, criterion, min_rows, missing == "learned")


@pytest.mark.parametrize(
    ("criterion", "n_targets"),
    [("gini", 2), ("gini", 5), ("entropy", 2), ("entropy", 30), ("squared_error", 6), ("poisson", 6)],
)
@settings(max_examples=4)
@given(seed=st.integers(0, 100), weighted=st.booleans(), path=paths)
def test_larger_tables_equal_brute_force(criterion, n_targets, seed, weighted, path):
    X, y, weights, table = noisy_rows(seed, 400, n_targets, weighted)
    with through_bins(**path) as searched:
        model = cart(criterion, max_depth=3, min_samples_leaf=1 + seed % 2 * 20).fit(X, y, weights)
    assert sum(searched) >= 2
    assert_every_split_is_best(model, table, criterion, model.min_samples_leaf)


def awkward_table(seed, n_rows):
    """Skewed, tied, constant and extreme columns, each of which tells something about the score."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(13, n_rows))
    columns = {
        "skewed": np.exp(5 * z[0]),
        "mostly zero": z[1] * (np.abs(z[1]) > 1.5),
        "tied": z[2].round(1),
        "constant": np.ones(n_rows),
        "extreme": np.where(np.abs(z[3]) > 2, np.inf, 10.0 ** (100 * np.abs(z[3].clip(-2, 2))))
        * np.sign(z[3]),
        "tiny": z[4] * 1e-310,
        "close": 1 + z[5].argsort().argsort() * 2.0**-52,
        "huge": 2**62 + (z[6] * 1000).astype(np.int64),
        "day": np.datetime64("2020-01-01") + (z[7] * 300).astype("m8[D]"),
        "gappy": pa.array(z[8].astype(np.float32), mask=z[8] + rng.normal(size=n_rows) > 1),
        "sentinel": np.where(z[9] < -1.5, -9999, 1000 + z[9]),
        "kind": pa.array(z[10].round().astype(str), mask=rng.random(n_rows) < 0.1),
        "place": pa.array((z[11] * 100).astype(int).astype(str), mask=rng.random(n_rows) < 0.02),
        "empty": pa.nulls(n_rows, pa.float64()),
        "sorted": np.arange(n_rows),
    }
    return pa.table(columns), rng.dirichlet(np.full(13, 0.3)) @ z, rng


MODELS = [
    *((cart(criterion), n) for criterion in CRITERIA[:2] for n in (2, 4)),
    *((cart(criterion), 0) for criterion in CRITERIA[2:]),
    (cart("gini", missing="fractional", min_samples_leaf=5), 2),
    (cart("squared_error", missing="fractional", min_weight_fraction_leaf=0.002), 0),
    (cart("gini", category_penalty=True, min_samples_split=30), 3),
    (cart("squared_error", category_penalty=True, min_impurity_decrease=1e-4), 0),
    (cart("gini", max_features=3, random_state=0), 2),
    (cart("squared_error", max_leaf_nodes=40), 0),
    (cart("squared_error", monotonic_cst={"skewed": 1, "tied": -1, "tiny": -1, "sentinel": 1}), 0),
    (cart("gini", monotonic_cst={"skewed": -1, "close": 1, "gappy": 1}), 2),
    (cart("gini", ccp_alpha=1e-3), 2),
    (fasttree.ID3Classifier(), 3),
    (fasttree.C45Classifier(prune=None), 3),
    (fasttree.C45Classifier(), 2),
    (fasttree.C45Classifier(textbook=True, prune=None), 2),
    (fasttree.C50Classifier(), 2),
    (fasttree.C50Classifier(subsets=False, prune=None), 4),
]


@pytest.mark.parametrize(("model", "n_classes"), MODELS, ids=repr)
@settings(max_examples=5)
@given(seed=st.integers(0, 1000), weighted=st.booleans(), path=paths)
def test_awkward_columns_give_the_presorted_tree(model, n_classes, seed, weighted, path):
    X, score, rng = awkward_table(seed, 2500)
    score += rng.normal(scale=0.1, size=len(score))
    y = score.argsort().argsort() * n_classes // len(score) if n_classes else np.exp(score)
    weights = rng.integers(4, size=len(y)) * rng.uniform(0.5, 2, len(y)) if weighted else None
    expected = model.set_params(max_depth=7).fit(X, y, weights).tree_
    with through_bins(**path | {"subtree_rows": 10 * path["subtree_rows"]}) as searched:
        assert_same_tree(model.fit(X, y, weights).tree_, expected)
    assert sum(searched) >= 1


@pytest.mark.parametrize("scale", ["offset", "outlier", "steps", "tiny", "huge"])
@pytest.mark.parametrize("criterion", CRITERIA[2:])
def test_targets_of_very_different_sizes_keep_their_digits(criterion, scale):
    X, score, _ = uneven_table(0, 3000, 1)
    y = np.exp(score / 3)
    y = {
        "offset": y + (1e9 if criterion == "squared_error" else 100),
        "outlier": np.append(y[1:], 1e12),
        "steps": y * 1e6 ** (X[:, 2] > 0),
        "tiny": y * 1e-60,
        "huge": y * 1e55,
    }[scale]
    expected = cart(criterion, max_depth=5).fit(X, y).tree_
    with through_bins():
        found = cart(criterion, max_depth=5).fit(X, y).tree_
    assert_same_tree(found, expected)
    np.testing.assert_allclose(found.impurity, expected.impurity, rtol=1e-7)


@pytest.mark.parametrize(
    "model", [fasttree.C45Classifier(), fasttree.ID3Classifier(), cart("gini", missing="fractional")]
)
def test_blanks_are_dealt_alike_on_both_paths(model, monkeypatch):
    monkeypatch.setattr(fragments, "most_fragments", lambda n_rows, *_: int(1.3 * n_rows))
    X, y = mixed_table(3000, 3)
    X = X.drop_columns(["place", "few", "kind"])
    expected = model.fit(X, y).tree_
    with through_bins(subtree_rows=200):
        assert_same_tree(model.fit(X, y).tree_, expected)


def test_a_node_whose_cuts_all_tie_is_left_to_the_presorted_search():
    X, y = np.arange(60_000.0).repeat(2)[:, None], np.tile([0, 1], 60_000)
    with through_bins(subtree_rows=1000, block_rows=4096) as searched:
        model = cart("gini", max_depth=1).fit(X, y)
    assert searched == [0]
    assert model.tree_.splits.threshold[0] == 0.5


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("entropy", 5), ("squared_error", 0), ("poisson", 0)]
)
@pytest.mark.parametrize("sigma", [0, 3, 9])
def test_threads_blocks_and_vectors_change_no_bit(criterion, n_classes, sigma):
    X, score, weights = uneven_table(sigma, 6000, sigma)
    y = score.argsort().argsort() * n_classes // len(score) if n_classes else np.exp(score / 2)
    found = []
    try:
        for n_jobs, block_rows in [(1, 10_000), (2, 100), (3, 77), (7, 1000)]:
            partition.use_vectors(partition.VECTORS[n_jobs % len(partition.VECTORS)])
            with through_bins(subtree_rows=300, block_rows=block_rows):
                found.append(shape_of(cart(criterion, n_jobs=n_jobs).fit(X, y, weights)))
    finally:
        partition.use_vectors(partition.VECTORS[-1])
    assert all(each == found[0] for each in found)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_table_that_is_really_large_gives_the_presorted_tree(n_classes, monkeypatch):
    X, y = mixed_table(200_000, n_classes)
    model = cart("gini" if n_classes else "squared_error", max_depth=9)
    found = model.fit(X, y).tree_
    assert shape_of(model) == shape_of(model.fit(fasttree.prepare(X), y))
    monkeypatch.setattr(sizes, "LARGE_TABLE", 10**9)
    assert_same_tree(found, model.fit(X, y).tree_)


@pytest.mark.parametrize("signal", [0, 3])
def test_noise_is_left_to_the_presorted_search(signal):
    """At the root, or below one real split."""
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 4))
    y = signal * (X[:, 0] > 0.5) + rng.normal(size=len(X))
    expected, look_cost = cart("squared_error", max_depth=6).fit(X, y).tree_, sizes.LOOK_COST
    with through_bins(n_bins=8, block_rows=4096) as searched:
        sizes.LOOK_COST = look_cost
        assert_same_tree(cart("squared_error", max_depth=6).fit(X, y).tree_, expected)
    assert searched == ([1, 0] if signal else [0])


@pytest.mark.parametrize(("strength", "expected"), [(0, False), (0.3, True), (3, True)])
def test_a_sample_tells_noise_from_a_weak_split(strength, expected):
    rng = np.random.default_rng(0)
    X = rng.random((200_000, 6))
    y = strength * (X[:, 3] > 0.5) + rng.normal(size=len(X))
    assert pilot.shows_signal(fasttree.prepare(X).columns, Target(y, 0), 1) == expected


def test_progress_moves_through_the_large_nodes_and_the_subtrees(monkeypatch):
    shares = []
    monkeypatch.setattr(base, "_progress_bar", lambda _: nullcontext(shares.append))
    with through_bins(subtree_rows=500):
        cart("squared_error", n_jobs=1).fit(*mixed_table(8000, 0))
    assert shares[-1] == pytest.approx(1)
    assert np.diff([0, *np.maximum.accumulate(shares)]).max() < 0.15
