"""Folds that do not leak: groups, times and copied rows."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

from fasttree import CARTClassifier, CARTRegressor
from fasttree.data.schema import Target
from fasttree.pruning.folds import RowLinks, hold_out, make_folds

linked_rows = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=2, max_size=60).filter(
    lambda rows: len({link for _, link in rows}) > 1
)


def target_and_links(rows):
    classes, links = np.array(rows).T
    return Target(classes.astype(np.int32), 3, None), links


def subjects(seed=0):
    """Eight rows for each of 40 people, whose columns tell who they are and nothing about their class."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(40), 8)
    X = rng.normal(size=(40, 3))[groups] + rng.normal(scale=0.001, size=(len(groups), 3))
    return X, (np.arange(40) % 2)[groups], groups


@given(rows=linked_rows, n_folds=st.integers(2, 12))
def test_each_row_is_tested_once_and_never_beside_its_group(rows, n_folds):
    target, groups = target_and_links(rows)
    folds = make_folds(n_folds, target, RowLinks(groups), seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    for train, test in [*((f.train, f.test) for f in folds), hold_out(target, 0.3, RowLinks(groups), 0)]:
        assert min(len(train), len(test)) > 0
        assert sorted([*train, *test]) == list(range(len(rows)))
        assert not set(groups[train]) & set(groups[test])


@given(rows=linked_rows, n_folds=st.integers(2, 12))
def test_each_fold_is_tested_on_later_rows(rows, n_folds):
    target, times = target_and_links(rows)
    links = RowLinks(times=times)
    folds = [(fold.train, fold.test) for fold in make_folds(n_folds, target, links, seed=0)]
    assert folds
    for train, test in [*folds, hold_out(target, 0.3, links, 0)]:
        assert times[train].max() < times[test].min()


@pytest.mark.parametrize("cv", ["auto", GroupKFold(5)])
def test_groups_give_the_score_of_new_people(cv):
    X, y, groups = subjects()
    assert CARTClassifier(prune="cv").fit(X, y).scores_["measures"]["accuracy"] > 0.95
    honest = CARTClassifier(prune="cv", cv=cv).fit(X, y, groups=[f"person {each}" for each in groups])
    assert honest.scores_["measures"]["accuracy"] < 0.7


def test_times_give_the_score_of_later_rows():
    days = np.arange(200.0)
    X, y = days[:, None], days + np.random.default_rng(0).normal(size=200)
    assert CARTRegressor(prune="cv").fit(X, y).scores_["measures"]["rmse"] < 3
    assert CARTRegressor(prune="cv").fit(X, y, times=days).scores_["measures"]["rmse"] > 8


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({"groups": [0] * 320}, "same group"),
        ({"times": [0] * 320}, "same time"),
        ({"groups": [0, 1]}, "groups"),
    ],
)
def test_links_that_allow_no_fold_are_refused(links, cause):
    with pytest.raises(ValueError, match=cause):
        CARTClassifier(prune="cv").fit(*subjects()[:2], **links)


@pytest.mark.parametrize("n_copied", [60, 300])
def test_copies_stay_with_their_originals(n_copied):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.append(np.arange(300), np.arange(n_copied)))
    X, y = rng.normal(size=(300, 4)).round(1)[rows], rng.integers(2, size=300)[rows]
    with pytest.warns(UserWarning, match=f"^{n_copied} of the {300 + n_copied} rows are copies"):
        model = CARTClassifier(prune="cv").fit(X, y)
    assert model.scores_["measures"]["accuracy"] < 0.6


@pytest.mark.parametrize(("n_rows", "n_columns", "n_values"), [(500, 3, 2), (2000, 10, 2), (3000, 4, 8)])
def test_rows_that_repeat_by_chance_are_not_copies(n_rows, n_columns, n_values):
    X = np.random.default_rng(0).integers(n_values, size=(n_rows, n_columns))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = CARTClassifier(prune="cv").fit(X, (X[:, 0] > X[:, 1]) ^ (X[:, 2] > 0))
    assert model.scores_["measures"]["accuracy"] > 0.98
