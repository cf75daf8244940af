"""A long table's rows are held out by a hash, and keep the promises that a shuffle does."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasttree import CARTClassifier
from fasttree.data import spread
from fasttree.data.memory.links import read_groups
from fasttree.data.schema import Target
from fasttree.data.totals import class_totals, sum_of_weights
from fasttree.pruning import copies
from fasttree.pruning.folds import RowLinks, hold_out, make_folds

N_ROWS = 60_000


@pytest.fixture(autouse=True)
def long(monkeypatch):
    monkeypatch.setattr(spread, "LONG_TABLE", 0)


def sorted_target():
    """Class 2 has six rows, and a tenth of the common class has no weight."""
    classes = np.repeat([0, 1, 2], [N_ROWS - 3006, 3000, 6]).astype(np.int32)
    return Target(classes, 3, ((np.arange(N_ROWS) % 10 > 0) | (classes > 0)).astype(float))


def test_folds_are_even_stratified_and_follow_the_seed():
    target = sorted_target()
    folds = make_folds(3, target, RowLinks(), seed=0)
    counted = target.weights.nonzero()[0]
    assert np.array_equal(np.sort(np.concatenate([fold.test for fold in folds])), counted)
    for fold in folds:
        assert np.array_equal(np.setdiff1d(counted, fold.test), fold.train)
        shares = np.bincount(target.values[fold.test]) / np.bincount(target.values[counted])
        assert shares == pytest.approx(1 / 3, abs=0.002)
        assert np.mean(fold.test < N_ROWS / 2) == pytest.approx(0.5, abs=0.02)
    other = make_folds(3, target, RowLinks(), seed=1)[0]
    assert len(np.intersect1d(other.test, folds[0].test)) / len(other.test) == pytest.approx(1 / 3, abs=0.02)
    assert len(hold_out(target, 0.2, RowLinks(), 0)[1]) / len(counted) == pytest.approx(0.2, abs=0.002)


@pytest.mark.parametrize("n_groups", [3, 500, 20_000])
@pytest.mark.parametrize("has_times", [False, True])
def test_no_group_is_on_both_sides_and_time_runs_forward(n_groups, has_times):
    rng, target = np.random.default_rng(0), sorted_target()
    names, times = rng.integers(n_groups, size=N_ROWS), rng.random(N_ROWS) if has_times else None
    links = RowLinks(read_groups(names.astype(str), N_ROWS), times)
    folds = [(fold.train, fold.test) for fold in make_folds(3, target, links, seed=0)]
    assert len(folds) == 3
    for train, test in [*folds, hold_out(target, 0.3, links, 0)]:
        assert min(len(train), len(test)) > N_ROWS / 20
        assert not np.intersect1d(names[train], names[test]).size
        assert not has_times or times[train].max() < times[test].min()


def test_a_group_has_one_hash_however_its_part_is_typed():
    whole, blank = read_groups(pd.Series([7, 2**40, 7]), 3), read_groups(pd.Series([7, 2**40, None, None]), 4)
    assert whole[:2].tolist() == blank[:2].tolist()
    assert len(set(blank)) == 4
    assert read_groups(["a", "b"], 2)[1] == read_groups(pd.Series(["b", "c"], dtype="category"), 2)[0]


@pytest.mark.parametrize("n_copied", [0, 3000])
def test_copies_are_found_from_a_sample(monkeypatch, recwarn, n_copied):
    monkeypatch.setattr(copies, "_ROWS_SAMPLED", 2000)
    rng = np.random.default_rng(0)
    rows = np.append(np.arange(20_000), np.arange(n_copied))
    X, y = rng.random((20_000, 3))[rows], rng.integers(2, size=20_000)[rows]
    model = CARTClassifier(prune="cv", cv=2).fit(X, y)
    assert [str(each.message)[:5] for each in recwarn] == ["3,000"] * bool(n_copied)
    assert model.scores_["measures"]["accuracy"] < 0.52


@given(
    st.lists(st.tuples(st.floats(0, 1e40), st.integers(0, 2)), min_size=1), st.randoms(use_true_random=False)
)
def test_totals_are_right_in_any_order(rows, random):
    found = []
    for order in rows, random.sample(rows, len(rows)):
        weights, classes = np.array(order).T.copy()
        found.append([sum_of_weights(weights), *class_totals(classes.astype(np.int32), weights, 3)])
    assert found[0] == found[1]
    expected = [math.fsum(weights), *(math.fsum(weights[classes == label]) for label in range(3))]
    assert found[0] == pytest.approx(expected, rel=1e-15, abs=0)
