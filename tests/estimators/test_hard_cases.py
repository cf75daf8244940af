"""Tables in memory that break other libraries' trees, for every algorithm."""

import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from tests.oracles.tables import CLOSE_OR_EXTREME_PAIRS

CLASSIFIERS = {
    "cart": CARTClassifier,
    "id3": ID3Classifier,
    "c45": C45Classifier,
    "textbook c45": partial(C45Classifier, textbook=True),
}
ESTIMATORS = CLASSIFIERS | {"regression": CARTRegressor}
every_classifier = pytest.mark.parametrize("estimator", CLASSIFIERS.values(), ids=CLASSIFIERS)
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)


def noisy_table(n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"a": rng.normal(size=n_rows), "b": rng.integers(0, 5, n_rows), "c": rng.choice(list("wxyz"), n_rows)}
    )
    return X, (X["a"] + (X["c"] == "x") + rng.normal(size=n_rows) / 2 > 0.8).to_numpy(int)


def splits_of(model):
    splits = model.tree_.splits
    return [array.tolist() for array in (splits.column, splits.threshold, splits.category_branch)]


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return fasttree.load(tmp_path / "model.json")


@every_estimator
@pytest.mark.parametrize("pair", CLOSE_OR_EXTREME_PAIRS, ids=str)
def test_neighbouring_and_extreme_values_are_parted(estimator, pair, tmp_path):
    X, y = {"x": [*pair] * 4}, [0, 1] * 4
    model = estimator().fit(X, y)
    assert model.predict(X).tolist() == reloaded(model, tmp_path).predict(X).tolist() == y
    query, database = f"SELECT {model.to_sql()} FROM (SELECT ? AS x)", sqlite3.connect(":memory:")
    assert [database.execute(query, [value]).fetchone()[0] for value in pair] == [0, 1]
    database.close()


@every_estimator
def test_times_a_nanosecond_apart_are_parted(estimator, tmp_path):
    X, y = pd.DataFrame({"t": np.datetime64("2024-03-01", "ns") + np.array([0, 1] * 4)}), [0, 1] * 4
    assert reloaded(estimator().fit(X, y), tmp_path).predict(X).tolist() == y


@every_estimator
def test_the_two_zeros_are_one_value(estimator):
    assert estimator().fit([[-0.0], [0.0]] * 4, [0, 1] * 4).get_n_leaves() == 1


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_a_shifted_or_scaled_target_gives_the_same_splits(criterion):
    X, y = noisy_table()[0], np.random.default_rng(1).integers(0, 400, 120) / 8
    plain, shifted, scaled = (CARTRegressor(criterion=criterion).fit(X, t) for t in (y, y + 1e9, y * 1e-9))
    assert splits_of(plain) == splits_of(shifted) == splits_of(scaled)


@every_estimator
def test_the_left_of_two_identical_columns_wins(estimator):
    X, y = noisy_table()
    importances = estimator().fit(X.join(X.add_suffix("2")), y).feature_importances_
    assert importances[:3].any()
    assert not importances[3:].any()


@every_estimator
def test_a_weight_is_the_row_repeated_or_removed(estimator):
    X, y = noisy_table()
    weights = np.random.default_rng(2).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    assert splits_of(estimator().fit(X, y, weights)) == splits_of(estimator().fit(X.iloc[rows], y[rows]))


@every_estimator
@pytest.mark.parametrize("seed", range(5))
def test_a_few_heavy_rows_count_as_many(estimator, seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(200, 3)), rng.integers(0, 7, 200)
    y = X[:, 0] + rng.normal(size=200) > 0
    repeated = estimator().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert splits_of(estimator().fit(X, y, weights)) == splits_of(repeated)


@every_classifier
def test_balanced_classes_count_weight(estimator):
    X, y = noisy_table()
    weights = np.where(y, 3, 1)
    root = estimator(class_weight="balanced").fit(X, y, weights).tree_.class_weights([0])[0]
    assert root == pytest.approx([weights.sum() / 2] * 2)


@every_classifier
@pytest.mark.parametrize("prune", [None, "cv", "error", "reduced-error", "early-stop"])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1]], ["only"]),
        ([[1], [2], [3]], ["only"] * 3),
        ([[1, "a", None]] * 12, ["only"] * 11 + ["rare"]),
        (np.full((12, 2), np.nan), ["only"] * 11 + ["rare"]),
    ],
    ids=["one row", "one class", "constant", "blank"],
)
def test_nothing_to_split_gives_a_leaf_with_its_label(estimator, prune, X, y):
    model = estimator(prune=prune).fit(X, y)
    assert (model.get_n_leaves(), model.get_depth(), model.predict(X)[0]) == (1, 0, "only")
    assert "only" in model.to_text()


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_a_constant_target_is_a_leaf(criterion):
    X = noisy_table()[0]
    model = CARTRegressor(criterion=criterion).fit(X, [0.7] * len(X))
    assert (model.get_n_leaves(), model.predict(X)[0]) == (1, 0.7)
    assert "0.7" in model.to_text()


@every_estimator
def test_other_dtypes_give_the_tree_of_their_plain_twins(estimator):
    X, y = noisy_table()
    X.loc[::9, ["a", "c"]] = None
    y.flags.writeable = False
    expected = estimator().fit(X, y).to_text()
    for convert in (
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype(object),
    ):
        assert estimator().fit(convert(X), convert(pd.Series(y))).to_text() == expected


@every_estimator
def test_every_alpha_of_the_path_is_distinct_and_shrinks_the_tree(estimator):
    X, y = noisy_table()
    alphas = estimator().cost_complexity_pruning_path(X, y).ccp_alphas
    sizes = [estimator(ccp_alpha=alpha).fit(X, y).get_n_leaves() for alpha in alphas]
    assert alphas[0] == 0
    assert (np.diff(alphas) > 0).all()
    assert (np.diff(sizes) < 0).all()
    assert sizes[-1] == 1


@pytest.mark.parametrize("estimator", [partial(CARTClassifier, criterion="entropy"), ID3Classifier])
def test_a_class_for_each_row_takes_little_memory_and_gets_a_note(estimator):
    y = np.arange(4000)
    tracemalloc.start()
    try:
        with pytest.warns(UserWarning, match="a number or an identifier"):
            predicted = estimator().fit(y[:, None], y).predict(y[:, None])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert predicted.tolist() == y.tolist()
    assert peak < 8000 * 4000  # one byte for each node and class


@pytest.mark.parametrize("estimator", [CARTClassifier, CARTRegressor, ID3Classifier])
def test_xor_is_fitted_exactly(estimator):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert estimator().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("missing", ["learned", "surrogate"])
@pytest.mark.parametrize("values", [(1, 2), (2, 1), ("a", "b"), ("b", "a")])
def test_a_first_blank_takes_the_heavier_branch_in_cart(values, missing):
    model = CARTClassifier(missing=missing).fit({"x": values}, ["light", "heavy"], [1, 2])
    assert model.predict({"x": [None]}).tolist() == ["heavy"]


@pytest.mark.parametrize("estimator", [ID3Classifier, C45Classifier])
def test_a_first_blank_is_shared_and_a_new_category_stops_in_id3_and_c45(estimator):
    model = estimator().fit({"x": list("aaaaaabb")}, list("aaaaaabb"))
    new = {"x": [None, "new"]}
    assert model.predict_proba(new) == pytest.approx(np.array([[0.75, 0.25]] * 2))
    assert model.apply(new).tolist() == [1, 0]


@pytest.mark.parametrize("known", [[1.0, np.inf], [2**62, 2**63 - 1], ["a", "b"]])
def test_blankness_alone_can_be_the_split(known):
    X, y = {"x": [*known, None, None]}, [0, 0, 1, 1]
    model = CARTClassifier().fit(X, y)
    assert (model.get_n_leaves(), model.predict(X).tolist()) == (2, y)
    assert "is missing" in model.to_text()
    assert "inf" not in model.to_text()


@every_classifier
@pytest.mark.parametrize(("n_categories", "n_classes"), [(60, 10), (50_000, 3)])
def test_many_categories_are_fitted(estimator, n_categories, n_classes):
    codes = np.tile(np.arange(n_categories), 4)
    X, y = {"x": pd.Categorical(codes)}, np.random.default_rng(0).integers(0, n_classes, n_categories)[codes]
    assert estimator().fit(X, y).score(X, y) == 1


def test_a_tree_19999_deep_fits_predicts_prints_saves_and_pickles(tmp_path):
    X = np.arange(20_000)[:, None]
    y = X[:, 0] % 2
    model = CARTClassifier().fit(X, y)
    assert model.get_depth() == 19_999
    assert model.to_text().count("\n") >= 20_000
    for copy in model, reloaded(model, tmp_path), pickle.loads(pickle.dumps(model)):
        assert copy.predict(X[::97]).tolist() == y[::97].tolist()


@every_classifier
@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([7, -3], np.int8),
        np.array([2**64 - 1, 0], np.uint64),
        np.array([2, 1], np.float32),
        np.array(["是", "否"]),
        np.array(["inf", "1"], object),
        np.array([b"\xff", b"a"]),
        np.array(["2024-03-01", "2020-01-01"], "M8[ns]"),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_come_back_in_their_own_type(estimator, labels, tmp_path):
    X, y = [[0], [1]] * 4, np.tile(labels, 4)
    model = estimator().fit(X, y)
    for copy in model, reloaded(model, tmp_path):
        np.testing.assert_array_equal(copy.predict(X), y, strict=True)
        assert copy.score(X, y) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs a plain cap on memory")
def test_running_out_of_memory_is_a_memory_error():
    script = """
import resource, numpy as np, fasttree
X = np.random.default_rng(0).random((300_000, 20), np.float32)
y = np.arange(len(X)) % 3
expected = fasttree.CARTClassifier(max_depth=5, n_jobs=1).fit(X, y).to_text()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for megabytes in range(0, 120, 4):
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
    try:
        print(fasttree.CARTClassifier(max_depth=5, n_jobs=1).fit(X, y).to_text() == expected)
        break
    except MemoryError:
        print("short")
"""
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}  # so that the first fit's memory goes back
    outcomes = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).split()
    assert (outcomes[0], outcomes[-1]) == ("short", "True")


@pytest.mark.skipif(sys.platform == "win32", reason="needs interval timers")
@pytest.mark.parametrize("prune", [None, "cv"])
def test_ctrl_c_ends_a_fit_and_its_threads(prune):
    X, y = np.arange(200_000.0)[:, None].repeat(2, axis=1), np.arange(200_000) % 2  # minutes of work
    n_threads, earlier = threading.active_count(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            fasttree.CARTClassifier(prune=prune, n_jobs=2).fit(X, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert threading.active_count() <= n_threads
