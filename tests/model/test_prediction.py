"""The traversal kernel against a plain-Python walk of random trees."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from fasttree.data.memory.columns import conform
from fasttree.data.schema import NUMBER, Columns, ColumnType, Kind, Schema
from fasttree.model import prediction
from fasttree.model.importance import column_importances
from fasttree.model.prediction import Predictor
from fasttree.model.tree import SHARED
from fasttree.model.validation import validated
from tests.oracles import random_trees as trees

BLANKS = ["learned", "surrogate", "fractional"]
COSTS = np.array([[0, 1, 4], [3, 0, 1], [1, 2, 0]], float)


@pytest.mark.parametrize("blanks", BLANKS)
@pytest.mark.parametrize(("classes", "costs"), [("abc", None), ("abc", COSTS), ("", None)])
def test_predictions_match_the_plain_walk(blanks, classes, costs):
    for seed in range(15):
        root, rows = trees.random_root(seed, blanks, 25), trees.random_rows(seed, 300)
        model = validated(trees.build_model(root, classes=tuple(classes), costs=costs))
        expected = [trees.predict(model, root, row) for row in rows]
        predicted = Predictor(model).predict(trees.as_columns(rows)).tolist()
        assert predicted == (expected if classes else pytest.approx(expected))


@pytest.mark.parametrize("blanks", BLANKS)
@pytest.mark.parametrize("cells_at_once", [12, 1 << 22])
def test_probabilities_ends_and_paths_match_the_plain_walk(blanks, cells_at_once, monkeypatch):
    monkeypatch.setattr(prediction, "_CELLS_AT_ONCE", cells_at_once)
    monkeypatch.setattr(prediction, "_ROWS_PER_TASK", 16)
    for seed in range(8):
        root, rows = trees.random_root(seed, blanks), trees.random_rows(seed)
        model = trees.build_model(root, classes=tuple("abc"))
        predictor, columns = Predictor(model), trees.as_columns(rows)
        probabilities, applied = predictor.probabilities(columns, 3), predictor.apply(columns, 3)
        starts, nodes, shares = predictor.paths(columns)
        for index, row in enumerate(rows):
            ends = trees.ends(root, row)
            mix = sum(share * np.array(node.weights) / sum(node.weights) for node, share in ends)
            assert probabilities[index] == pytest.approx(mix)
            largest = max(share for _, share in ends)
            assert applied[index] == min(node.index for node, share in ends if share > largest - 1e-13)
            visits = {}
            for end, share in ends:
                node = end.index
                while node >= 0:
                    visits[node] = visits.get(node, 0) + share
                    node = model.tree.parent[node]
            path = slice(starts[index], starts[index + 1])
            assert nodes[path].tolist() == sorted(visits)
            assert shares[path] == pytest.approx([visits[node] for node in sorted(visits)])


@pytest.mark.parametrize(
    "layout",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda X: np.repeat(X[::-1], 2, 1)[::-1, ::2],
        sparse.csr_array,
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int16", "int32", "int64"])
def test_every_layout_reaches_the_same_leaves(layout, dtype):
    model = trees.build_model(trees.staircase_root(40), Schema((NUMBER, NUMBER)))
    X = np.random.default_rng(0).integers(0, 41, (700, 2)).astype(dtype)
    predicted = Predictor(model).predict(conform(layout(X), model.schema))
    assert predicted.tolist() == np.where(X[:, 0] % 2, "yes", "no").tolist()


@pytest.mark.parametrize("n_categories", [3, 254, 255, 256, 1000])
@pytest.mark.parametrize("blank_branch", [0, 1])
def test_groups_of_categories_with_and_without_a_mask(n_categories, blank_branch):
    branches = {code: code % 3 for code in range(n_categories) if code % 3 < 2} | {n_categories - 1: 1}
    children = [trees.Node(weights=(1, 0)), trees.Node(weights=(0, 1))]
    root = trees.Node(trees.Split(0, branches=branches), children, blank_branch=blank_branch)
    schema = Schema((ColumnType(Kind.CATEGORY, tuple(range(2000))),))
    codes = np.arange(-2, 2000, dtype=np.int32)
    leaves = Predictor(trees.build_model(root, schema)).apply(Columns(schema, len(codes), (codes,)))
    assert leaves.tolist() == [1 + branches.get(code, blank_branch) for code in codes.tolist()]


def test_a_blank_is_shared_among_all_leaves_of_a_very_deep_tree():
    model = trees.build_model(trees.staircase_root(19_999, SHARED), Schema((NUMBER,)))
    columns = conform([[np.nan], [19_999], [19_998]], model.schema)
    assert Predictor(model).probabilities(columns) == pytest.approx(np.array([[0.5, 0.5], [0, 1], [1, 0]]))


def test_a_table_of_other_kinds_is_refused():
    model = trees.build_model(trees.random_root(0, "learned"), classes=tuple("abc"))
    columns = replace(trees.as_columns(trees.random_rows(0)), schema=Schema((NUMBER,) * 7))
    with pytest.raises(ValueError, match="kinds"):
        Predictor(model).predict(columns)


def test_importance_is_the_share_of_impurity_removed():
    right = trees.Node(trees.cut(1, 0, 1), [trees.Node(weights=(1, 0)), trees.Node(weights=(0, 3))])
    root = trees.Node(trees.cut(0, 0, 1), [trees.Node(weights=(4, 0)), right])
    # Gini times weight is 3.75 at the root and 1.5 at its right child.
    assert column_importances(trees.build_model(root).tree, 3) == pytest.approx([0.6, 0.4, 0])


@pytest.mark.parametrize("divided", [0, 255, 256, 1300, 1999])
def test_paths_are_the_same_wherever_the_first_divided_row_is(divided):
    root = trees.staircase_root(4, blank_branch=SHARED)
    rows = [[float(row % 5), *[None] * 6] for row in range(2000)]
    rows[divided][0] = None
    starts, nodes, _ = Predictor(trees.build_model(root)).paths(trees.as_columns(rows), only_ends=True)
    expected = [sorted(node.index for node, _ in trees.ends(root, row)) for row in rows]
    assert [ends.tolist() for ends in np.split(nodes, starts[1:-1])] == expected
