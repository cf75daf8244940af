"""Other libraries take the subclasses as they are, and scikit-learn's tools take the native estimators."""

import doctest
import pickle
import subprocess
import sys

import matplotlib
import numpy as np
import pyarrow as pa
import pytest
import sklearn.inspection
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier, BaggingRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fasttree.sklearn
from fasttree import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from fasttree.sklearn import DecisionTreeClassifier, DecisionTreeRegressor, partial_dependence

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error:scikit-learn grew")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3)).astype(np.float32)
QUANTITY = X[:, 0] * X[:, 1] + X[:, 2] + RNG.normal(size=len(X)) / 2
CLASSES = (QUANTITY > 0).astype(int)
WEIGHTS = RNG.random(len(X)) ** 3
TASKS = pytest.mark.parametrize(
    ("kind", "y"),
    [(DecisionTreeClassifier, CLASSES), (DecisionTreeRegressor, QUANTITY)],
    ids=["classes", "numbers"],
)


def fitted_beside_theirs(kind, y):
    return [each(max_depth=2).fit(X, y, WEIGHTS) for each in (kind, getattr(sklearn.tree, kind.__name__))]


@TASKS
def test_scikit_learn_prints_and_plots_the_same(kind, y):
    ours, theirs = fitted_beside_theirs(kind, y)
    ours = pickle.loads(pickle.dumps(ours))
    assert type(ours) is kind and repr(ours) == repr(theirs)
    for show in sklearn.tree.export_text, sklearn.tree.export_graphviz:
        assert show(ours) == show(theirs)
    assert list(map(str, sklearn.tree.plot_tree(ours))) == list(map(str, sklearn.tree.plot_tree(theirs)))
    assert_allclose(*(sklearn.inspection.partial_dependence(tree, X, [2]).average for tree in (ours, theirs)))


@TASKS
def test_shap_explains_the_same(kind, y):
    import shap

    assert_allclose(*(shap.TreeExplainer(tree).shap_values(X) for tree in fitted_beside_theirs(kind, y)))


@TASKS
def test_dtreeviz_explains_and_draws(kind, y):
    import dtreeviz

    ours, theirs = (
        dtreeviz.model(tree, X, y, feature_names=list("abc"), target_name="y")
        for tree in fitted_beside_theirs(kind, y)
    )
    assert ours.explain_prediction_path(X[0]) == theirs.explain_prediction_path(X[0])
    assert ours.view(fancy=False, fontname="DejaVu Sans").dot.count("->") >= 6


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeClassifier(), CLASSES),
        (DecisionTreeRegressor(), QUANTITY),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=3)), CLASSES),
        (AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=5), CLASSES),
        (BaggingRegressor(DecisionTreeRegressor(max_depth=3), n_estimators=3), QUANTITY),
    ],
)
def test_skl2onnx_converts(model, y):
    import onnxruntime
    import skl2onnx

    session = onnxruntime.InferenceSession(skl2onnx.to_onnx(model.fit(X, y), X[:1]).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0].ravel(), model.predict(X), atol=1e-5)


def test_skl2onnx_may_be_imported_first_and_gives_the_same_outputs():
    program = """if True:
        import numpy, skl2onnx, sklearn.tree, fasttree.sklearn
        X = numpy.float32([[0], [1]])
        for options in {}, {"zipmap": False}:
            ours, theirs = (
                skl2onnx.to_onnx(module.DecisionTreeClassifier().fit(X, [0, 1]), X, options=options).graph
                for module in (fasttree.sklearn, sklearn.tree)
            )
            assert ours.output == theirs.output"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("ensemble", "tree", "y"),
    [
        (AdaBoostClassifier, DecisionTreeClassifier(max_depth=2), CLASSES),
        (AdaBoostRegressor, DecisionTreeRegressor(max_depth=3), QUANTITY),
        (BaggingClassifier, DecisionTreeClassifier(max_features=2, random_state=0), CLASSES),
        (BaggingRegressor, DecisionTreeRegressor(), QUANTITY),
    ],
)
def test_an_ensemble_beats_its_lone_tree(ensemble, tree, y):
    together = ensemble(tree, n_estimators=25, random_state=0).fit(X[:300], y[:300])
    assert together.score(X[300:], y[300:]) > tree.fit(X[:300], y[:300]).score(X[300:], y[300:])


def test_a_grid_search_gives_the_same_scores():
    ours, theirs = (
        GridSearchCV(kind(min_samples_leaf=30), {"max_depth": [1, 3]}, cv=3).fit(X, QUANTITY).cv_results_
        for kind in (DecisionTreeRegressor, sklearn.tree.DecisionTreeRegressor)
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


@pytest.mark.parametrize("name", fasttree.sklearn.__all__)
def test_the_example_gives_what_it_shows(name):
    (example,) = doctest.DocTestFinder(recurse=False).find(getattr(fasttree.sklearn, name))
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor, ID3Classifier, C45Classifier, C50Classifier])
def test_routed_weights_arrive_and_are_never_dropped_unasked(routing, kind):
    def through_a_pipeline(model, **metadata):
        return clone(make_pipeline(FunctionTransformer(), model)).fit(X, CLASSES, **metadata)[-1].to_text()

    weighted, plain = (kind(max_depth=3).fit(X, CLASSES, weights).to_text() for weights in (WEIGHTS, None))
    assert weighted != plain == through_a_pipeline(kind(max_depth=3))
    assert (
        through_a_pipeline(kind(max_depth=3).set_fit_request(sample_weight=True), sample_weight=WEIGHTS)
        == weighted
    )
    assert (
        through_a_pipeline(kind(max_depth=3).set_fit_request(sample_weight="mass"), mass=WEIGHTS) == weighted
    )
    with pytest.raises(UnsetMetadataPassedError, match="set_fit_request"):
        through_a_pipeline(kind(), sample_weight=WEIGHTS)


def test_groups_reach_fit_and_weights_reach_score(routing):
    groups = np.arange(len(X)) // 50
    model = CARTRegressor(prune="cv", cv=GroupKFold(2)).set_fit_request(groups=True, sample_weight=False)
    model = pickle.loads(pickle.dumps(model.set_score_request(sample_weight=True)))
    metadata = {"groups": groups, "sample_weight": WEIGHTS}
    scores = cross_validate(model, X, QUANTITY, cv=GroupKFold(2), params=metadata)["test_score"]
    for score, (train, test) in zip(scores, GroupKFold(2).split(X, groups=groups), strict=True):
        model.fit(X[train], QUANTITY[train], groups=groups[train])
        assert score == model.score(X[test], QUANTITY[test], WEIGHTS[test])


def test_a_request_that_would_do_nothing_is_refused():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        CARTRegressor().set_fit_request(sample_weight=True)
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(TypeError, match="sample_weight"),
    ):
        CARTRegressor().set_fit_request(weights=True)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    path = tmp_path_factory.mktemp("people") / "people.csv"
    lines = [
        f"{n if n % 7 else ''},{n % 4},{'abc'[n % 3] if n % 5 else ''},{n % 2 == 0},"
        f"2024-03-{1 + n % 28:02},{n % 6},{n + 20 * (n % 3) + 9 * (n % 4) + 15 * (n % 2) + n % 28}"
        for n in range(120)
    ]
    path.write_text("\n".join(["age,visits,plan,member,day,area,spent", *lines]), encoding="utf-8")
    return fasttree.read_table(path, target="spent")


@pytest.mark.parametrize("column", ["age", "visits", "plan", "member", "day", "area", 1])
def test_partial_dependence_is_the_mean_answer_with_a_column_set(people, column):
    table, y = people
    model = CARTRegressor(categorical_features=["area"]).fit(table, y)
    found = partial_dependence(model, table, [column], grid_resolution=5)
    place = column if isinstance(column, int) else table.column_names.index(column)
    expected = [
        model.predict(
            table.set_column(place, table.column_names[place], pa.array(np.full(120, value)))
        ).mean()
        for value in found.grid_values[0]
    ]
    assert len(expected) == [5, 4, 3, 2, 5, 6][place]
    assert_allclose(found.average[0], expected)


def test_partial_dependence_of_two_columns_and_of_classes(people):
    table, y = people
    model = C45Classifier().fit(table, np.asarray(y) > 110)
    found = partial_dependence(model, table, ["plan", "visits"], kind="both")
    assert found.individual.shape == (1, 120, 3, 4)
    for pair in ["day", "age"], ["member", "age"]:
        assert partial_dependence(model, table, pair, grid_resolution=2).average.shape == (1, 2, 2)


def test_partial_dependence_has_scikit_learns_grid(examples):
    table, y = fasttree.read_table(examples / "iris.csv", target="species")
    model = CARTClassifier().fit(table, y)
    ours = partial_dependence(model, table, [2], grid_resolution=9)
    theirs = sklearn.inspection.partial_dependence(model, table.to_pandas(), [2], grid_resolution=9)
    assert_array_equal(ours.grid_values, theirs.grid_values)
    assert_array_equal(ours.average, theirs.average)


def test_scikit_learns_names_lead_to_the_way_that_works():
    model = CARTClassifier(max_depth=1).fit(X, CLASSES)
    theirs = model.to_sklearn().tree_
    absent = [name for name in dir(theirs) if name[0] != "_" and not hasattr(model.tree_, name)]
    assert "children_left" in absent
    for name in absent:
        with pytest.raises(AttributeError, match=r"to_sklearn\(\).*fasttree\.sklearn"):
            getattr(model.tree_, name)
    for error, attempt in [
        (TypeError, lambda: CARTClassifier(splitter="best")),
        (ValueError, lambda: model.set_params(splitter="best")),
        (AttributeError, lambda: model.splitter),
    ]:
        with pytest.raises(error, match=r"fasttree\.sklearn.*to_sklearn\(\)"):
            attempt()
