"""Every interface, option and export, beside scikit-learn or a plainer job. Run only when named."""

import pickle
import sys
from functools import cache, partial

import numpy as np
import peers
import polars as pl
import pyarrow.csv
import pyarrow.parquet
import pytest
import scipy.sparse
import sklearn.tree
import workloads
from measuring import MemoryWatch, best_round, time_command, time_process

import fasttree

INTERFACES = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "float64": lambda X: X.astype(np.float64),
    "lists": np.ndarray.tolist,
    "CSR": lambda X: scipy.sparse.csr_matrix(X * (X > 1.5)),
    "CSC": lambda X: scipy.sparse.csc_matrix(X * (X > 1.5)),
    "pandas": lambda X: workloads.as_table(X).to_pandas(),
    "Polars": lambda X: pl.from_arrow(workloads.as_table(X)),
    "Arrow": workloads.as_table,
}
SIZES = pytest.mark.parametrize("n_rows", [300, 30_000], ids=["small", "large"])


def beside_sklearn(stopwatch, job, X, y, target=2, repeats=1, sample_weight=None, **options):
    ours = stopwatch.ours(lambda: workloads.cart(y, n_jobs=1, **options).fit(X, y, sample_weight), repeats)
    theirs = stopwatch.other(
        lambda: peers.sklearn_tree(y, **options).fit(X, y, sample_weight), repeats, patience=1
    )
    stopwatch.compare(f"fit, {job}", ours, "scikit-learn", theirs, at_least=target)


@SIZES
@pytest.mark.parametrize("interface", INTERFACES)
def test_fit_through(stopwatch, scaled, interface, n_rows):
    X, y = workloads.dense(scaled(n_rows, 300), 12, seed=1)
    target, repeats = (1, scaled(30, 1)) if n_rows < 1000 else (2, 1)
    beside_sklearn(stopwatch, f"{interface}, {len(y):,} rows", INTERFACES[interface](X), y, target, repeats)


@SIZES
@pytest.mark.parametrize("interface", INTERFACES)
def test_predict_through(stopwatch, scaled, interface, n_rows):
    X, _ = workloads.dense(scaled(10 * n_rows if n_rows > 1000 else 1, 1), 12, seed=1)
    train, y = workloads.dense(scaled(5000), 12, seed=1)
    X, train = INTERFACES[interface](X), INTERFACES[interface](train)
    model, peer = fasttree.CARTClassifier().fit(train, y), peers.sklearn_tree(y).fit(train, y)
    repeats = 1 if n_rows > 1000 else scaled(100, 1)
    ours, theirs = (partial(each.predict, X) for each in (model, peer))
    job = f"predict, {interface}, {'many rows' if n_rows > 1000 else 'one row'}"
    stopwatch.compare(
        job, stopwatch.ours(ours, repeats), "scikit-learn", stopwatch.other(theirs, repeats), at_least=2
    )


@pytest.mark.parametrize("method", ["predict_log_proba", "apply", "decision_path"])
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_other_answers(stopwatch, scaled, method):
    X, y = workloads.tied(scaled(200_000), seed=1)
    trees = fasttree.CARTClassifier(), peers.sklearn_tree(y)
    ours, theirs = (partial(getattr(tree.fit(X[:10_000], y[:10_000]), method), X) for tree in trees)
    stopwatch.compare(method, stopwatch.ours(ours), "scikit-learn", stopwatch.other(theirs), at_least=2)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("dense", {"criterion": "entropy"}),
        ("dense", {"class_weight": "balanced"}),
        ("dense", {"max_features": "sqrt"}),
        ("dense", {"max_leaf_nodes": 300}),
        ("dense", {"min_samples_leaf": 20}),
        ("dense", {"min_impurity_decrease": 1e-4}),
        ("dense", {"ccp_alpha": 1e-4}),
        ("dense", {"max_depth": 1}),
        ("regression", {"criterion": "squared_error"}),
        ("regression", {"criterion": "absolute_error"}),
        ("regression", {"criterion": "poisson"}),
        ("regression", {"monotonic_cst": [0, 0, 0, 1, 1] + [0] * 7}),
    ],
    ids=lambda value: value if isinstance(value, str) else "{}={}".format(*next(iter(value.items()))),
)
def test_option(stopwatch, scaled, task, options):
    X, y = getattr(workloads, task)(scaled(30_000), 12, seed=1)
    ((name, value),) = options.items()
    beside_sklearn(stopwatch, name if isinstance(value, list) else f"{name}={value}", X, abs(y), **options)


@pytest.mark.parametrize("shape", ["sorted columns", "constant columns", "blanks", "weights", "one column"])
def test_plain_table_changed(stopwatch, scaled, shape):
    X, y = workloads.dense(scaled(30_000), 12, seed=1)
    X = {
        "sorted columns": np.sort(X, axis=0),
        "constant columns": np.hstack([X[:, :4], np.ones((len(y), 200), np.float32)]),
        "blanks": workloads.with_blanks(X),
        "weights": X,
        "one column": X[:, :1],
    }[shape]
    weights = np.random.default_rng(1).exponential(size=len(y)) if shape == "weights" else None
    beside_sklearn(stopwatch, shape, X, y, sample_weight=weights, max_depth=20)


@pytest.mark.parametrize("shape", ["1,000 classes", "10,000 columns", "a level per row"])
def test_extreme_shape(stopwatch, scaled, shape):
    X, y = {
        "1,000 classes": lambda: workloads.many_classes(scaled(10_000), 1000, seed=1),
        "10,000 columns": lambda: workloads.dense(300, scaled(10_000), seed=1),
        "a level per row": lambda: workloads.staircase(scaled(10_000)),
    }[shape]()
    beside_sklearn(stopwatch, shape, X, y)


def test_pruning_path(stopwatch, scaled):
    X, y = workloads.dense(scaled(30_000), 12, seed=1)
    trees = fasttree.CARTClassifier(n_jobs=1), peers.sklearn_tree(y)
    ours, theirs = (partial(tree.cost_complexity_pruning_path, X, y) for tree in trees)
    stopwatch.compare(
        "pruning path", stopwatch.ours(ours), "scikit-learn", stopwatch.other(theirs), at_least=2
    )


@pytest.mark.parametrize(
    ("n_categories", "n_classes"), [(12, 2), (12, 10), (60, 10), (20_000, 2), (20_000, 10)]
)
def test_many_categories(stopwatch, scaled, n_categories, n_classes):
    X, y = workloads.categorical(scaled(50_000), n_categories, n_classes, seed=1)
    codes, _ = workloads.as_codes(X)
    ours = stopwatch.ours(lambda: fasttree.CARTClassifier(max_depth=12, n_jobs=1).fit(X, y))
    theirs = stopwatch.other(lambda: peers.sklearn_tree(y, max_depth=12).fit(codes, y), patience=1)
    stopwatch.compare(
        f"fit, {n_categories:,} categories, {n_classes} classes", ours, "scikit-learn on codes", theirs
    )


LEARNERS = [
    ("ID3Classifier", {}),
    ("C45Classifier", {}),
    ("C45Classifier", {"textbook": True}),
    ("C50Classifier", {}),
    ("C50Classifier", {"trials": 10}),
    ("C50Classifier", {"rules": True}),
    ("C50Classifier", {"winnow": True}),
    ("CARTClassifier", {"oblique": True}),
    *(("CARTClassifier", {"missing": missing}) for missing in ("learned", "surrogate", "fractional")),
    *(("CARTClassifier", {"prune": way}) for way in ("cv", "cv-1se", "error", "reduced-error", "early-stop")),
]


def word_call(name, options):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in options.items())})"


@pytest.mark.parametrize("blanks", [False, True], ids=["complete", "blanks"])
@pytest.mark.parametrize(("estimator", "options"), LEARNERS, ids=[word_call(*pair) for pair in LEARNERS])
def test_learner(stopwatch, scaled, estimator, options, blanks):
    X, y = workloads.categorical(scaled(20_000), n_classes=3, seed=1)
    if blanks:
        for name in "number0", "number1":
            X = X.drop_columns(name).append_column(
                name, [workloads.with_blanks(X[name].to_numpy(), seed=int(name[-1]))]
            )
    ours = stopwatch.ours(lambda: getattr(fasttree, estimator)(n_jobs=1, **options).fit(X, y))
    plain = stopwatch.other(lambda: fasttree.CARTClassifier(n_jobs=1).fit(X, y), key=("plain CART", blanks))
    stopwatch.compare(word_call(estimator, options) + ", blanks" * blanks, ours, "plain CART", plain)


@pytest.mark.parametrize("n_rows", [300, 500_000], ids=["small", "large"])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_read_table(stopwatch, scaled, tmp_path, suffix, n_rows):
    table, _ = workloads.categorical(scaled(n_rows // (5 if suffix == "csv.gz" else 1), 300), seed=1)
    path = tmp_path / f"table.{suffix}"
    with pyarrow.output_stream(path) as file:
        (pyarrow.parquet.write_table if suffix == "parquet" else pyarrow.csv.write_csv)(table, file)
    read = pyarrow.parquet.read_table if suffix == "parquet" else pyarrow.csv.read_csv
    ours, theirs = stopwatch.ours(lambda: fasttree.read_table(path)), stopwatch.other(lambda: read(path))
    stopwatch.compare(f"read_table, {suffix}, {len(table):,} rows", ours, "PyArrow alone", theirs)


@pytest.mark.parametrize("command", ["fit", "predict", "evaluate", "rank", "show", "explain"])
def test_command(stopwatch, scaled, tmp_path, command):
    X, y = workloads.categorical(scaled(100_000), seed=1)
    data, model = peers.write_csv(X, y, tmp_path), tmp_path / "model.json"
    fasttree.CARTClassifier(max_depth=8).fit(*fasttree.read_table(data, target="y")).save(model)
    arguments = {
        "fit": [data, "--target", "y"],
        "rank": [data, "--target", "y"],
        "evaluate": [model, data, "--target", "y"],
        "show": [model],
        "explain": [model, data, "--row", 7],
    }.get(command, [model, data])
    ours = stopwatch.our_measure(lambda: time_command(command, *arguments))
    read = "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"
    theirs = best_round(lambda: time_process(sys.executable, "-c", read, data))
    stopwatch.compare(f"`fasttree {command}`", ours, "a process that reads the file", theirs)


@pytest.fixture(scope="module")
def grown(scaled):
    """A model of each shape, with a row for it."""

    @cache
    def grown(shape):
        X, y = (
            workloads.dense(scaled(50_000), 12, seed=1)
            if shape == "bushy"
            else workloads.staircase(scaled(5000))
        )
        return fasttree.CARTClassifier().fit(X, y), X[-1].tolist()

    return grown


@pytest.mark.parametrize("shape", ["bushy", "deep"])
@pytest.mark.parametrize(
    "export",
    [
        "to_text",
        "to_rules",
        "to_sql",
        "to_dot",
        "to_html",
        "to_sklearn",
        "svg",
        "png",
        "explain",
        "pruned",
        "save",
        "load",
        "pickle",
    ],
)
def test_export(stopwatch, grown, tmp_path, export, shape):
    model, row = grown(shape)
    model.save(path := tmp_path / "model.json")
    call = {
        "svg": lambda: model.plot(tmp_path / "tree.svg"),
        "png": lambda: model.plot(tmp_path / "tree.png"),
        "explain": lambda: model.explain(row),
        "pruned": lambda: model.pruned(max_leaves=20),
        "save": lambda: model.save(path),
        "load": lambda: fasttree.load(path),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
    }.get(export) or getattr(model, export)
    job, ours = f"{export}, {shape}, {model.get_n_leaves():,} leaves", stopwatch.ours(call)
    theirs = {
        "to_text": partial(sklearn.tree.export_text, max_depth=500),
        "to_dot": sklearn.tree.export_graphviz,
    }
    if export in theirs and shape == "bushy":  # scikit-learn's exports recurse
        figure = stopwatch.other(partial(theirs[export], model.to_sklearn()))
        stopwatch.compare(job, ours, "scikit-learn", figure, at_least=2)
    else:
        stopwatch.compare(job, ours, "to_text", stopwatch.other(model.to_text, key=("to_text", shape)))


def check_growth(stopwatch, job, call_for, n_rows):
    """Ten times the rows may cost twenty times the time and memory. `call_for(n_rows)` gives the call."""
    small, watch = call_for(n_rows // 10), MemoryWatch()
    watch.restart()
    tenth = stopwatch.other(small)
    memory, ours = watch.added(), stopwatch.ours(call_for(n_rows))
    job, against = f"{job}, {n_rows:,} rows", "a tenth of the rows"
    stopwatch.compare(job, ours, against, tenth, at_most=20)
    stopwatch.compare_memory(job, ours.memory, against, memory, at_most=20)


def test_growth_of_a_rule_set(stopwatch, scaled):
    def fit(n_rows):
        X, y = workloads.categorical(n_rows, n_classes=10, seed=1)
        return partial(fasttree.C50Classifier(rules=True, n_jobs=1).fit, X, y)

    check_growth(stopwatch, "C5.0 rules, ten noisy classes", fit, scaled(100_000, 1000))


def test_growth_of_pruning_a_chain(stopwatch, scaled):
    def halve(n_rows):
        return partial(
            fasttree.CARTClassifier().fit(*workloads.staircase(n_rows)).pruned, max_leaves=n_rows // 2
        )

    check_growth(stopwatch, "a chain pruned to half", halve, scaled(30_000, 1000))


FRACTIONAL_CART = partial(fasttree.CARTClassifier, missing="fractional")
GROWING_FITS = {
    "ID3, 1,000 categories and blanks": (fasttree.ID3Classifier, workloads.wide_blanks, 100_000),
    "C4.5, 1,000 categories and blanks": (fasttree.C45Classifier, workloads.wide_blanks, 1_000_000),
    "fractional CART, 30% blanks": (FRACTIONAL_CART, partial(workloads.noisy, blank_share=0.3), 100_000),
    "C4.5, 50% blanks": (fasttree.C45Classifier, partial(workloads.noisy, blank_share=0.5), 1_000_000),
    "C4.5, five noisy classes": (fasttree.C45Classifier, partial(workloads.noisy, n_classes=5), 1_000_000),
}


@pytest.mark.parametrize("job", GROWING_FITS)
def test_growth_of_a_fit(stopwatch, scaled, job):
    estimator, table, n_rows = GROWING_FITS[job]
    check_growth(stopwatch, job, lambda n: partial(estimator(n_jobs=1).fit, *table(n)), scaled(n_rows, 1000))
