"""The estimators inside scikit-learn's tools, and without it."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

CLASSIFIERS = [CARTClassifier, ID3Classifier, C45Classifier]
X, Y = make_classification(900, 10, n_informative=6, random_state=0)


@parametrize_with_checks([estimator() for estimator in [*CLASSIFIERS, CARTRegressor]])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_in_two_processes():
    pipeline = make_pipeline(StandardScaler(), CARTClassifier())
    search = GridSearchCV(pipeline, {"cartclassifier__max_depth": [1, 5]}, cv=3, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"cartclassifier__max_depth": 5}


@pytest.mark.parametrize("estimator", CLASSIFIERS)
@pytest.mark.parametrize(("ensemble", "max_depth"), [(AdaBoostClassifier, 3), (BaggingClassifier, None)])
def test_an_ensemble_beats_its_lone_tree(estimator, ensemble, max_depth):
    tree = estimator(max_depth=max_depth)
    together = ensemble(tree, n_estimators=30, random_state=0).fit(X[:500], Y[:500])
    assert together.score(X[500:], Y[500:]) > tree.fit(X[:500], Y[:500]).score(X[500:], Y[500:])


def test_boosting_beats_the_lone_regression_tree():
    X, y = make_friedman1(800, random_state=0)
    tree = CARTRegressor(max_depth=3)
    together = AdaBoostRegressor(tree, n_estimators=30, random_state=0).fit(X[:500], y[:500])
    assert together.score(X[500:], y[500:]) > tree.fit(X[:500], y[:500]).score(X[500:], y[500:])


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_threads_work_in_a_child_process_after_the_parent_used_them(method):
    X = np.random.default_rng(0).normal(size=(70_000, 4))
    y = X[:, 0] * X[:, 1] > 0
    model = CARTClassifier(max_depth=4, n_jobs=2).fit(X, y)
    expected = model.predict(X)
    with multiprocessing.get_context(method).Pool(1) as pool:
        refitted = pool.apply_async(model.fit, (X, y)).get(120)
        assert pool.apply_async(refitted.predict, (X,)).get(120).tolist() == expected.tolist()


def test_fasttree_imports_none_of_the_large_libraries_and_works_without_them():
    program = """if True:
        import sys, fasttree
        large = ["sklearn", "scipy", "pandas", "dask", "polars"]
        print([name for name in large if name in sys.modules])

        class Absent:
            def find_spec(self, name, *_):
                if name in large:
                    raise ModuleNotFoundError(name)

        sys.meta_path.insert(0, Absent())
        model = fasttree.CARTClassifier()
        print(hasattr(model, "classes_"), end=" ")
        print(model.fit([["a", 1], ["b", None]], ["x", "y"]).predict([["b", 1]]))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\nFalse ['y']\n"
