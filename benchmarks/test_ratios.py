"""fasttree beside its peers, for every target. A missed target shows in the table, and fails nothing."""

import math
import sys
from functools import cache, partial

import numpy as np
import peers
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn.ensemble
import sklearn.tree
import workloads
from measuring import best_round, floor_seconds, time_command, time_process

import fasttree
import fasttree.sklearn
from fasttree.data.threads import count_threads

CORES = count_threads(None)
ROWS = {"dense": 1_000_000, "regression": 500_000, "tied": 500_000, "wide": 60_000, "mixed": 340_000}
ONE_THREAD_TARGETS = {"dense": (40, 40), "regression": (15, 15), "tied": (15, 12)}
DEPTHS = pytest.mark.parametrize("depth", [8, None], ids=["depth8", "full"])


class Workload:
    """A table as fasttree takes it and as its peers do, with the fits that several ratios share."""

    def __init__(self, name, X, y):
        self.name, self.X, self.y = name, X, y
        self.matrix, self.text_columns = workloads.as_codes(X) if isinstance(X, pa.Table) else (X, [])

    def fit(self, depth, n_jobs=1, sample_weight=None, **options):
        learner = workloads.cart(self.y, max_depth=depth, n_jobs=n_jobs, **options)
        return learner.fit(self.X, self.y, sample_weight)

    def plain_fit(self, stopwatch, depth, n_jobs=1):
        key = (self.name, depth, n_jobs)
        return stopwatch.other(lambda: self.fit(depth, n_jobs), key=key, patience=math.inf)

    def sklearn_fit(self, stopwatch, depth):
        tree = peers.sklearn_tree(self.y, max_depth=depth)
        return stopwatch.other(lambda: tree.fit(self.matrix, self.y), key=(self.name, depth, "scikit-learn"))

    def job(self, verb, depth):
        return f"{verb}, {self.name}, {'full' if depth is None else f'depth {depth}'}"


@pytest.fixture(scope="session")
def load(scaled):
    @cache
    def load(name, share=1):
        try:
            X, y = getattr(workloads, name)(scaled(ROWS[name] * share))
        except FileNotFoundError as error:
            pytest.skip(str(error))
        return Workload(name if share == 1 else f"{name}, {len(y):,} rows", X, y)

    return load


@DEPTHS
@pytest.mark.parametrize("name", ROWS)
def test_fit_on_one_thread(stopwatch, load, name, depth):
    table = load(name)
    ours = stopwatch.ours(lambda: table.fit(depth), key=(name, depth, 1))
    at_depth_8, in_full = ONE_THREAD_TARGETS.get(name, (15, 10))
    target = in_full if depth is None else at_depth_8
    job, floor = table.job("fit", depth), floor_seconds(table.matrix.shape, ours.result.tree_)
    theirs = table.sklearn_fit(stopwatch, depth)
    stopwatch.compare(f"{job}, one thread", ours, "scikit-learn", theirs, at_least=target, floor=floor)
    if (name, depth) == ("dense", 8):
        stopwatch.compare_memory(f"memory of {job}", ours.memory, "the table", table.X.nbytes, at_most=1.5)


@DEPTHS
@pytest.mark.parametrize("name", ROWS)
def test_fit_on_all_cores(stopwatch, load, name, depth):
    table = load(name)
    ours = stopwatch.ours(lambda: table.fit(depth, CORES), key=(name, depth, CORES))
    rivals = {"scikit-learn": table.sklearn_fit(stopwatch, depth)}
    X, y = table.matrix, table.y
    if y.dtype.kind == "f" or y.max() == 1:  # for more classes, the boosters grow a tree per class
        rivals["XGBoost hist"] = stopwatch.other(peers.xgboost_fit(X, y, "hist", depth, CORES))
        if depth is None:
            rivals["XGBoost exact"] = stopwatch.other(peers.xgboost_fit(X, y, "exact", depth, CORES))
        else:
            rivals["LightGBM"] = stopwatch.other(peers.lightgbm_fit(X, y, table.text_columns, depth, CORES))
    fastest = min(rivals, key=lambda rival: rivals[rival].seconds)
    stopwatch.compare(f"{table.job('fit', depth)}, all cores", ours, fastest, rivals[fastest], at_least=2)
    if (name, depth) == ("dense", 8):
        title = f"One tree of depth 8 from {len(y):,} rows × {X.shape[1]} columns, on {CORES} cores"
        stopwatch.panels[title] = {
            rival: each.seconds for rival, each in {"fasttree": ours, **rivals}.items()
        }


@DEPTHS
@pytest.mark.parametrize("job", ["fit", "predict"])
@pytest.mark.parametrize("name", ["dense", "regression", "tied"])
def test_scikit_learns_subclasses(stopwatch, load, name, job, depth):
    table = load(name)
    native = table.plain_fit(stopwatch, depth, CORES)
    tree = getattr(fasttree.sklearn, type(peers.sklearn_tree(table.y)).__name__)(max_depth=depth)
    if job == "fit":
        ours = stopwatch.ours(lambda: tree.fit(table.X, table.y))
    else:
        ours = stopwatch.ours(partial(tree.fit(table.X, table.y).predict, table.X))
        native = stopwatch.other(partial(native.result.predict, table.X))
    stopwatch.compare(
        f"{table.job(job, depth)}, `fasttree.sklearn`", ours, "native class", native, at_least=0.8
    )


@pytest.mark.skipif(CORES < 2, reason="there is one core")
@DEPTHS
def test_two_threads(stopwatch, load, depth):
    table = load("dense")
    ours, alone = stopwatch.ours(lambda: table.fit(depth, 2)), table.plain_fit(stopwatch, depth)
    stopwatch.compare(f"{table.job('fit', depth)}, two threads", ours, "one thread", alone, at_least=1.7)


@DEPTHS
@pytest.mark.parametrize(("n_targets", "n_classes"), [(4, 0), (5, 2), (3, 5)])
def test_several_targets(stopwatch, scaled, n_targets, n_classes, depth):
    name = f"{n_targets} targets of {n_classes} classes" if n_classes else f"{n_targets} quantities"
    table = Workload(name, *workloads.several_targets(scaled(500_000), n_targets, n_classes))
    ours, theirs = stopwatch.ours(lambda: table.fit(depth)), table.sklearn_fit(stopwatch, depth)
    stopwatch.compare(f"{table.job('fit', depth)}, one thread", ours, "scikit-learn", theirs, at_least=10)


@pytest.mark.parametrize("extra", ["weights", "blanks", "entropy"])
def test_fit_with_an_extra(stopwatch, load, extra):
    plain = table = load("dense")
    options = {}
    if extra == "weights":
        options["sample_weight"] = workloads.weights(len(plain.y))
    elif extra == "blanks":
        table = Workload("dense", workloads.with_blanks(plain.X), plain.y)
    else:
        options["criterion"] = "entropy"
    ours = stopwatch.ours(lambda: table.fit(8, **options))
    stopwatch.compare(
        f"{table.job('fit', 8)}, {extra}", ours, "plain fit", plain.plain_fit(stopwatch, 8), at_most=2
    )


@pytest.mark.parametrize(("name", "share"), [("dense", 0.2), ("mixed", 1)])
def test_cross_validated_pruning(stopwatch, load, name, share):
    table, folds = load(name, share), 5
    ours = stopwatch.ours(lambda: table.fit(None, CORES, prune="cv", cv=folds))
    job, unpruned = f"fit, {table.name}, pruned by {folds} folds", table.plain_fit(stopwatch, None, CORES)
    stopwatch.compare(job, ours, "unpruned fit", unpruned, at_most=0.7 * (folds + 1))


@pytest.mark.parametrize("shape", ["continuous", "categorical"])
@pytest.mark.parametrize(
    ("estimator", "peer", "peer_name", "target"),
    [("C45Classifier", peers.j48, "Weka's J48", 20), ("C50Classifier", peers.c50, "R's C50", 5)],
    ids=["c45", "c50"],
)
def test_quinlans_learners(stopwatch, scaled, tmp_path, shape, estimator, peer, peer_name, target):
    if shape == "continuous":
        X, y = workloads.dense(scaled(100_000), n_columns=10)
        X = workloads.as_table(X)
    else:
        X, y = workloads.categorical(scaled(100_000))
    theirs = peer(X, y, tmp_path)
    ours = stopwatch.ours(lambda: getattr(fasttree, estimator)(n_jobs=1).fit(X, y))
    stopwatch.compare(
        f"{estimator}, {len(y):,} {shape} rows, one thread", ours, peer_name, theirs, at_least=target
    )


OTHER_SHAPES = {
    "sparse": (lambda scaled: workloads.sparse(scaled(50_000)), {"max_depth": 20}),
    "200 classes": (lambda scaled: workloads.many_classes(scaled(30_000)), {}),
    "10,000 columns": (lambda scaled: workloads.dense(500, scaled(10_000)), {}),
    "best-first": (lambda scaled: workloads.dense(scaled(100_000)), {"max_leaf_nodes": 500}),
    "absolute_error": (
        lambda scaled: workloads.regression(scaled(30_000)),
        {"criterion": "absolute_error", "max_depth": 8},
    ),
}


@pytest.mark.parametrize("shape", OTHER_SHAPES)
def test_other_shapes(stopwatch, scaled, shape):
    make, options = OTHER_SHAPES[shape]
    X, y = make(scaled)
    ours = stopwatch.ours(lambda: workloads.cart(y, n_jobs=1, **options).fit(X, y))
    theirs = stopwatch.other(lambda: peers.sklearn_tree(y, **options).fit(X, y))
    stopwatch.compare(f"fit, {shape}, one thread", ours, "scikit-learn", theirs, at_least=2)


def test_a_prepared_table(stopwatch, load):
    table = load("dense", 0.2)

    def ten_fits(X):
        for depth in range(3, 13):
            fasttree.CARTClassifier(max_depth=depth).fit(X, table.y)

    ours = stopwatch.ours(lambda: ten_fits(fasttree.prepare(table.X)))
    theirs = stopwatch.other(lambda: ten_fits(table.X), patience=math.inf)
    stopwatch.compare(
        "prepare, then fits of depths 3 to 12", ours, "ten fits of the array", theirs, at_least=1.5
    )


def test_prepared_forest(stopwatch, load):
    table, n_trees = load("dense", 0.1), 20
    X, y = table.X, table.y

    def grow_forest():
        prepared, rng = fasttree.prepare(X, n_jobs=1), np.random.default_rng(0)
        for seed in range(n_trees):
            draws = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
            fasttree.CARTClassifier(max_features="sqrt", random_state=seed, n_jobs=1).fit(prepared, y, draws)

    forest = sklearn.ensemble.RandomForestClassifier(n_trees, random_state=0)
    ours, theirs = stopwatch.ours(grow_forest), stopwatch.other(lambda: forest.fit(X, y))
    job = f"{n_trees} bootstrap trees, {table.name}, one thread"
    stopwatch.compare(job, ours, "scikit-learn's forest", theirs, at_least=13)


def test_prepared_boosting(stopwatch, load):
    table, n_rounds, depth, rate = load("regression"), 40, 5, 0.1
    X, y = table.X, table.y

    def boost():
        prepared, residuals = fasttree.prepare(X), y - y.mean()
        for _ in range(n_rounds):
            tree = fasttree.CARTRegressor(max_depth=depth).fit(prepared, residuals)
            residuals -= rate * tree.predict(prepared)

    ours = stopwatch.ours(boost)
    theirs = stopwatch.other(
        peers.lightgbm_fit(X, y, [], depth, CORES, n_rounds=n_rounds, learning_rate=rate)
    )
    job = f"{n_rounds} rounds of boosting, regression, depth {depth}, all cores"
    stopwatch.compare(job, ours, "LightGBM", theirs, at_least=1)


@pytest.mark.parametrize(("n_rows", "n_columns", "repeats"), [(150, 4, 500), (1000, 10, 50), (5000, 20, 5)])
def test_small_fits(stopwatch, scaled, n_rows, n_columns, repeats):
    X, y = workloads.dense(n_rows, n_columns)
    ours = stopwatch.ours(lambda: fasttree.CARTClassifier().fit(X, y), scaled(repeats, 1))
    theirs = stopwatch.other(lambda: peers.sklearn_tree(y).fit(X, y), scaled(repeats, 1))
    stopwatch.compare(f"fit, {n_rows:,} × {n_columns}", ours, "scikit-learn", theirs, at_least=1)


@DEPTHS
@pytest.mark.parametrize("name", ["dense", "regression", "tied"])
def test_predict_a_large_array(stopwatch, load, name, depth):
    table = load(name)
    model, peer = table.plain_fit(stopwatch, depth, CORES).result, table.sklearn_fit(stopwatch, depth).result
    ours, theirs = (
        stopwatch.ours(lambda: model.predict(table.X)),
        stopwatch.other(lambda: peer.predict(table.X)),
    )
    stopwatch.compare(f"{table.job('predict', depth)}, all cores", ours, "scikit-learn", theirs, at_least=3)


def test_predict_one_row(stopwatch, load, scaled):
    table = load("dense")
    model, peer = table.plain_fit(stopwatch, 8, CORES).result, table.sklearn_fit(stopwatch, 8).result
    row, repeats = table.X[:1], scaled(5000)
    ours, theirs = (
        stopwatch.ours(lambda: model.predict(row), repeats),
        stopwatch.other(lambda: peer.predict(row), repeats),
    )
    stopwatch.compare("predict, one row", ours, "scikit-learn", theirs, at_least=5)


@pytest.mark.parametrize("job", ["predict_proba", "sparse_predict", "to_text"])
def test_answers(stopwatch, scaled, job):
    X, y = workloads.tied(scaled(200_000))
    model = fasttree.CARTClassifier().fit(X[:50_000], y[:50_000])
    peer = peers.sklearn_tree(y).fit(X[:50_000], y[:50_000])
    if job == "to_text":
        ours, theirs = model.to_text, partial(sklearn.tree.export_text, peer, max_depth=500)
    elif job == "predict_proba":
        ours, theirs = (partial(tree.predict_proba, X) for tree in (model, peer))
    else:
        ours, theirs = (partial(tree.predict, scipy.sparse.csr_matrix(X)) for tree in (model, peer))
    stopwatch.compare(
        f"{job}, tied", stopwatch.ours(ours), "scikit-learn", stopwatch.other(theirs), at_least=2
    )


@pytest.mark.parametrize(("depth", "n_rows"), [(3, 50_000), (8, 10_000), (None, 500)], ids=["3", "8", "full"])
@pytest.mark.parametrize("name", ["dense", "regression", "hundred_classes"])
def test_shap_values(stopwatch, scaled, name, depth, n_rows):
    import shap

    X, y = getattr(workloads, name)(scaled(100_000, 1000))
    table, rows = Workload(name, X, y), X[: scaled(n_rows, 32)]
    model = table.fit(depth)
    explainer = shap.TreeExplainer(model.to_sklearn())
    ours = stopwatch.ours(lambda: model.shap_values(rows))
    theirs = stopwatch.other(lambda: explainer.shap_values(rows, check_additivity=False))
    job = f"{table.job('shap_values', depth)}, one thread"
    stopwatch.compare(job, ours, "shap.TreeExplainer", theirs, at_least=4)


def test_from_a_csv_file_to_a_saved_tree(stopwatch, load, tmp_path):
    table, model = load("dense"), tmp_path / "model.json"
    path = peers.write_csv(table.X, table.y, tmp_path)
    size = f"{path.stat().st_size / 1e6:,.0f} MB of CSV"
    job, flags = f"`fasttree fit`, {size}, depth 8", ["--max-depth", 8, "--prune", "none"]
    ours = stopwatch.our_measure(lambda: time_command("fit", path, "--target", "y", *flags, "-o", model))
    pandas, polars = peers.pandas_and_sklearn(path, model), peers.polars_and_lightgbm(path, model, CORES)
    stopwatch.compare(job, ours, "pandas + scikit-learn", pandas, at_least=10)
    stopwatch.compare_memory(
        f"memory of {job}", ours.memory, "pandas + scikit-learn", pandas.memory, at_most=1
    )
    stopwatch.compare(job, ours, "Polars + LightGBM", polars, at_least=1.5)
    stopwatch.panels[f"From {size} to a saved tree, as a whole process"] = {
        "fasttree": ours.seconds,
        "pandas + scikit-learn": pandas.seconds,
        "Polars + LightGBM": polars.seconds,
    }
    path.unlink()


@pytest.mark.parametrize(("name", "target"), [("dense", 1.25), ("regression", 0.8)])
def test_default_command(stopwatch, scaled, tmp_path, name, target):
    n_rows, model = scaled(1_000_000), tmp_path / "model.json"
    path = peers.write_csv(*getattr(workloads, name)(n_rows), tmp_path)
    ours = stopwatch.our_measure(lambda: time_command("fit", path, "--target", "y", "-o", model))
    job, theirs = (
        f"`fasttree fit` with no options, {name}, {n_rows:,} rows",
        peers.polars_and_lightgbm(path, model, CORES),
    )
    stopwatch.compare(job, ours, "Polars + LightGBM, depth 8", theirs, at_least=target)
    path.unlink()


@pytest.mark.parametrize(
    ("job", "arguments"),
    [("`fasttree --help`", ["-m", "fasttree", "--help"]), ("`import fasttree`", ["-c", "import fasttree"])],
    ids=["help", "import"],
)
def test_start_up(stopwatch, job, arguments):
    ours = stopwatch.our_measure(lambda: time_process(sys.executable, *arguments))
    theirs = best_round(lambda: time_process(sys.executable, "-c", "import sklearn.tree"), math.inf)
    stopwatch.compare(job, ours, "`import sklearn.tree`", theirs, at_least=5)
