"""Blank rows that are shared among branches: their rounding, and the limit on their fragments."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fasttree import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from fasttree.growth import fragments
from fasttree.pruning import error_based, held_out


def gappy_table(seed, n_rows, n_categories):
    rng = np.random.default_rng(seed)
    codes, number = rng.integers(n_categories, size=(2, n_rows)), rng.normal(size=n_rows)
    columns = {"a": codes[0].astype(str), "b": codes[1].astype(str), "c": number}
    X = pa.table({name: pa.array(cells, mask=rng.random(n_rows) < 0.2) for name, cells in columns.items()})
    return X, (codes[0] % 2 + codes[1] % 3 + number + rng.normal(size=n_rows) > 1.5).astype(int)


@pytest.mark.parametrize("estimator", [C45Classifier, C50Classifier])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch_of_exactly_the_least_weight_is_made_in_a_heavy_node(estimator, sign):
    """The root shares out blank rows, and then 25 whole rows at one end of `x` are of another class."""
    for seed in range(12):
        rng = np.random.default_rng(seed)
        n_rows = int(rng.integers(5000, 30_000))
        side, x = rng.integers(2, size=n_rows), rng.random(n_rows)
        is_blank, y = rng.random(n_rows) < 0.3, side.copy()
        y[is_blank] = side[:25] = is_blank[:25] = 0
        x[:25], y[:25] = 2, 1
        X = pa.table({"side": pa.array(side.astype(str), mask=is_blank), "x": sign * x})
        tree = estimator(prune=None).fit(X, y).tree_
        assert (tree.splits.column[0], tree.splits.column[1]) == (0, 1)
        assert tree.weight[tree.first_child[1] :][:2].min() == pytest.approx(25, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "has_least_weight"),
    [
        (ID3Classifier(), False),
        (CARTClassifier(missing="fractional"), False),
        (C45Classifier(), True),
        (C50Classifier(subsets=False), True),
    ],
)
def test_a_thousand_branches_leave_each_level_in_proportion_to_the_rows(model, has_least_weight):
    X, y = gappy_table(0, 30_000, 1000)
    tree = model.fit(X if model.get_params().get("missing") else X.drop_columns("c"), y).tree_
    assert tree.n_leaves > 100
    assert np.bincount(tree.depth, tree.n_rows).max() <= fragments.most_fragments(len(y), 2, has_least_weight)
    assert tree.n_leaves < 2 * len(y)
    assert tree.class_weights()[0] == pytest.approx(np.bincount(y))


def allow_fragments(patch, per_row):
    for module in (fragments, error_based):
        patch.setattr(module, "most_fragments", lambda n_rows, *_, **__: int(per_row * n_rows))


def test_dealt_blanks_follow_the_branches_weights(monkeypatch):
    allow_fragments(monkeypatch, 1)
    kinds = ["a"] * 1000 + ["b"] * 3000 + ["c"] * 6000
    X, y = pa.table({"kind": kinds + [None] * 20_000}), kinds + ["blank"] * 20_000
    tree = ID3Classifier().fit(X, y).tree_
    assert tree.n_rows[1:].sum() == len(y)
    assert tree.weight[1:] == pytest.approx([3000, 9000, 18_000], abs=200)


@pytest.mark.parametrize("estimator", [C45Classifier, C50Classifier])
@settings(max_examples=40)
@given(seed=st.integers(0, 1000), n_categories=st.integers(2, 12), per_row=st.sampled_from([1, 1.5, 3]))
def test_pruning_deals_blanks_as_growth_did(estimator, seed, n_categories, per_row):
    X, y = gappy_table(seed, 600, n_categories)
    with pytest.MonkeyPatch.context() as patch:
        allow_fragments(patch, per_row)
        grown = C45Classifier(prune=None).fit(X, y).tree_
        cut = C45Classifier(subtree_raising=False).fit(X, y).tree_
        raised = estimator().fit(X, y).tree_
    assert np.abs(cut.weight[:, None] - grown.weight).min(axis=1).max() < 1e-9
    assert raised.weight.min() > 0
    assert raised.class_weights()[0] == pytest.approx(np.bincount(y))


@pytest.mark.parametrize("estimator", [CARTClassifier, CARTRegressor])
def test_folds_traced_in_batches_give_the_same_scores(estimator, monkeypatch):
    X, y = gappy_table(0, 500, 4)
    whole = estimator(missing="fractional", prune="cv").fit(X, y)
    monkeypatch.setattr(held_out, "_CELLS_AT_ONCE", 200)
    batched = estimator(missing="fractional", prune="cv").fit(X, y)
    assert batched.cv_results_["mean_error"] == pytest.approx(whole.cv_results_["mean_error"])
    assert batched.scores_["measures"] == pytest.approx(whole.scores_["measures"])
