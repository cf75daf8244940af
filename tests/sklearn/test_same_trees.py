"""The subclasses beside scikit-learn's own classes, which are the oracle."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree.sklearn
from fasttree.sklearn import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("error:scikit-learn grew")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 4))
QUANTITY = np.exp(X[:, 0] * X[:, 1] / 3) + np.abs(X[:, 2]) + RNG.random(len(X))
CLASSES = np.array(["low", "middle", "high"])[np.digitize(QUANTITY, [2, 2.7])]
WEIGHTS = RNG.random(len(X)) * (RNG.random(len(X)) > 0.1)
BLANK = np.where(RNG.random(X.shape) < [0.2, 0.05, 0, 0], np.nan, X)
QUANTITIES = np.column_stack([QUANTITY, np.abs(X[:, 3]) + RNG.random(len(X))])
LABELS = np.column_stack([CLASSES, np.where(QUANTITIES[:, 1] > 1.2, "yes", "no")])
TASKS = pytest.mark.parametrize(
    ("name", "y"),
    [
        ("DecisionTreeClassifier", CLASSES),
        ("DecisionTreeRegressor", QUANTITY),
        ("DecisionTreeClassifier", LABELS),
        ("DecisionTreeRegressor", QUANTITIES),
    ],
    ids=["classes", "numbers", "two-of-classes", "two-of-numbers"],
)


def both(name, **options):
    """Large leaves and uneven weights leave no ties, which the two would break differently."""
    options = {"min_samples_leaf": 40, "max_depth": 4} | options
    return [getattr(module, name)(**options) for module in (fasttree.sklearn, sklearn.tree)]


def assert_same_tree(ours, theirs):
    for name in "children_left", "children_right", "feature", "threshold", "n_node_samples", "max_depth":
        assert_array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name), name)
    for name in "impurity", "weighted_n_node_samples", "value":
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-10, err_msg=name)
    splits = theirs.tree_.feature >= 0
    assert_array_equal(ours.tree_.missing_go_to_left[splits], theirs.tree_.missing_go_to_left[splits])
    assert vars(ours).keys() == vars(theirs).keys()
    for name in (name for name in vars(theirs) if name.endswith("_") and name != "tree_"):
        assert repr(getattr(ours, name)) == repr(getattr(theirs, name))


@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@TASKS
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_leaf_nodes": 9, "max_depth": None},
        {"max_leaf_nodes": 12, "ccp_alpha": 0.004},
        {"ccp_alpha": 0.005, "max_features": 9},
        {"min_samples_leaf": 0.05, "min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.08, "min_impurity_decrease": 0.003},
    ],
    ids=str,
)
def test_parameters_give_the_same_nodes_under_the_same_numbers(name, y, options):
    assert_same_tree(*(tree.fit(X, y, WEIGHTS) for tree in both(name, **options)))


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("DecisionTreeClassifier", CLASSES, {"criterion": "log_loss"}),
        ("DecisionTreeClassifier", CLASSES, {"class_weight": "balanced"}),
        ("DecisionTreeClassifier", CLASSES.astype(object), {"class_weight": {"low": 3.5}}),
        ("DecisionTreeClassifier", LABELS, {"class_weight": "balanced", "criterion": "entropy"}),
        ("DecisionTreeClassifier", LABELS, {"class_weight": [{"low": 3.5}, {"no": 0.4}]}),
        ("DecisionTreeRegressor", QUANTITIES, {"criterion": "poisson"}),
        ("DecisionTreeRegressor", QUANTITIES, {"criterion": "absolute_error", "max_depth": 2}),
        ("DecisionTreeClassifier", QUANTITY > 2, {}),
        ("DecisionTreeClassifier", np.round(QUANTITY).clip(1, 4).astype(np.float32)[:, None], {}),
        ("DecisionTreeRegressor", QUANTITY, {"criterion": "poisson"}),
        ("DecisionTreeRegressor", QUANTITY, {"criterion": "absolute_error", "max_depth": 2}),
        ("DecisionTreeRegressor", QUANTITY, {"monotonic_cst": [0, 1, -1, 0]}),
    ],
)
def test_targets_and_criteria_give_the_same_tree(name, y, options):
    if options.get("criterion") == "absolute_error":
        pytest.importorskip("sklearn", minversion="1.8")  # before it, some weighted errors are not the least
    assert_same_tree(*(tree.fit(X, y, WEIGHTS) for tree in both(name, **options)))


@TASKS
@pytest.mark.parametrize(
    "table",
    [
        BLANK,
        np.asfortranarray(X, ">f4"),
        (X * 1e3).astype(np.int64) + 2**30,
        (X * 30 + 120).astype(np.uint8),
        scipy.sparse.csr_array(X * (X > -0.3)),
        pd.DataFrame(BLANK, columns=list("abcd")),
        pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0, "c": pd.array((X[:, 2] * 99).astype(int), "Int64")}),
        pl.DataFrame(X),
        X.tolist(),
    ],
    ids=["blanks", "swapped", "rounded", "bytes", "sparse", "pandas", "mixed", "polars", "lists"],
)
def test_tables_give_the_same_tree(name, y, table):
    assert_same_tree(*(tree.fit(table, y, WEIGHTS) for tree in both(name)))


@pytest.mark.parametrize("weights", [[1, 1, 1, 1], [9, 9, 1, 1], [9, 1, 1, 1, 1], [1, 1, 1, 9, 9]])
def test_a_new_blank_follows_the_rows_and_not_their_weight(weights):
    cells, y = np.arange(len(weights))[:, None], np.sort(weights)[::-1] > 1 if 9 in weights else [0, 0, 1, 1]
    assert_same_tree(
        *(tree.fit(cells, y, weights) for tree in both("DecisionTreeClassifier", min_samples_leaf=1))
    )


@TASKS
def test_the_pruning_path_has_the_same_steps(name, y):
    ours, theirs = (tree.cost_complexity_pruning_path(X, y, WEIGHTS) for tree in both(name))
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, theirs.impurities)


@pytest.mark.parametrize("y", [[0, 1, 10, 11], [5, 5, 5, 5]])
def test_the_pruning_path_repeats_the_alpha_of_two_subtrees(y):
    trees = both("DecisionTreeRegressor", min_samples_leaf=1)
    ours, theirs = (tree.cost_complexity_pruning_path([[0], [1], [2], [3]], y) for tree in trees)
    assert_allclose([ours.ccp_alphas, ours.impurities], [theirs.ccp_alphas, theirs.impurities])


@TASKS
@pytest.mark.parametrize("form", [np.asarray, np.float32, np.asfortranarray, pd.DataFrame])
def test_many_rows_are_answered_as_scikit_learn_would_from_an_edited_tree(name, y, form):
    tree = getattr(fasttree.sklearn, name)().fit(BLANK, y)
    rng = np.random.default_rng(1)
    # Values at the thresholds and just past them, where rounding to float32 decides.
    cuts = tree.tree_.threshold[np.isfinite(tree.tree_.threshold)]
    rows = rng.choice(np.concatenate([cuts, cuts + 1e-9, [np.nan] * 50]), (140_000, 4))
    last = tree.tree_.children_right[tree.tree_.children_right[0]]
    tree.tree_.children_left[last] = tree.tree_.children_right[last] = -1
    tree.tree_.value[last] = 0.25
    theirs = getattr(sklearn.tree, name)()
    vars(theirs).update(vars(tree))
    assert last in theirs.apply(rows)
    for method in ("apply", "predict", "predict_proba")[: 2 + hasattr(tree, "classes_")]:
        answers = [getattr(each, method)(form(rows)) for each in (tree, theirs)]
        for pair in zip(*answers, strict=True) if isinstance(answers[1], list) else [answers]:
            assert_array_equal(*pair, strict=True)


@pytest.mark.parametrize("cell", [np.inf, -1e39])
def test_what_float32_cannot_hold_is_refused_in_any_block(cell):
    rows = np.zeros((300_000, 4))
    rows[-1, -1] = cell
    tree = DecisionTreeRegressor(max_depth=1).fit(X, QUANTITY)
    for call in (lambda: tree.predict(rows), lambda: tree.fit(rows, np.zeros(len(rows)))):
        with pytest.raises(ValueError, match="float32"), np.errstate(over="ignore"):
            call()


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, (X, QUANTITY)),
        ({}, (X, CLASSES[1:])),
        ({}, (X, np.ones(len(X), object))),
        ({}, (X, CLASSES, WEIGHTS[1:])),
        ({}, (pd.Series(X[:, 0]), CLASSES)),
        ({}, (pd.DataFrame({"text": CLASSES}), CLASSES)),
        ({}, (scipy.sparse.csr_array(BLANK), CLASSES)),
        ({"class_weight": {"lo": 2}}, (X, CLASSES)),
        ({"monotonic_cst": [1, 0, 0, 0]}, (X, CLASSES)),
        ({"monotonic_cst": [1, 0, 0, 0]}, (X, LABELS)),
        ({"class_weight": {"low": 2}}, (X, LABELS)),
        ({"max_depth": 0}, (X, CLASSES)),
    ],
)
def test_errors_are_scikit_learns(options, arguments):
    errors = []
    for tree in both("DecisionTreeClassifier", **options):
        with pytest.raises(ValueError) as caught:
            tree.fit(*arguments)
        errors.append(repr(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("options", "weights", "reason"),
    [({"splitter": "random"}, None, "splitter"), ({}, WEIGHTS - 0.01, "sample_weight")],
)
def test_scikit_learn_grows_what_the_engine_cannot_and_a_warning_says_so(options, weights, reason):
    ours, theirs = both("DecisionTreeRegressor", random_state=0, **options)
    with pytest.warns(UserWarning, match=f"scikit-learn grew.*{reason}"):
        ours.fit(X, QUANTITY, weights)
    assert_same_tree(ours, theirs.fit(X, QUANTITY, weights))


def test_the_global_seed_decides_the_columns_and_advances_alike():
    def fit(tree, seed):
        np.random.seed(seed)  # noqa: NPY002
        return tree.fit(X, QUANTITY).tree_.feature.tolist(), np.random.random()  # noqa: NPY002

    ours, theirs = both("DecisionTreeRegressor", max_features=1)
    assert fit(ours, 1) == fit(ours, 1)
    assert fit(ours, 1)[0] != fit(ours, 2)[0]
    assert fit(ours, 1)[1] == fit(theirs, 1)[1]
