"""A pytest plugin that runs scikit-learn's own tests on the classes of `fasttree.sklearn`.

    python -m pytest -p tests.sklearn.substitution --pyargs sklearn.tree.tests.test_tree

Cases of extra trees, forests and the random splitter are deselected. A test that never makes or fits one of
our classes, as those of private classes do not, counts as skipped. scikit-learn's builders are out of our
classes' reach, so no test passes on a tree that the engine did not grow.
"""

import re

import pytest
import sklearn.ensemble  # first, so that forests keep scikit-learn's trees
import sklearn.tree
from sklearn.tree import _classes

from fasttree.sklearn import DecisionTreeClassifier, DecisionTreeRegressor
from fasttree.sklearn.trees import EngineTree

OTHER_TREES = re.compile(r"ExtraTree|RandomForest|'random'")
USES = pytest.StashKey[list]()


def pytest_configure():
    sklearn.tree.DecisionTreeClassifier = DecisionTreeClassifier
    sklearn.tree.DecisionTreeRegressor = DecisionTreeRegressor


def pytest_collection_modifyitems(config, items):
    others = {
        item for item in items if hasattr(item, "callspec") and OTHER_TREES.search(repr(item.callspec.params))
    }
    config.hook.pytest_deselected(items=list(others))
    items[:] = [item for item in items if item not in others]


@pytest.fixture(autouse=True)
def _watch_our_classes(request, monkeypatch):
    uses = request.node.stash[USES] = []
    fit, construct = EngineTree._fit, _classes.BaseDecisionTree.__init__

    def watched_construct(self, **parameters):
        uses.append(self)
        construct(self, **parameters)

    def watched_fit(self, *arguments, **options):
        uses.append(self)
        with monkeypatch.context() as patch:
            for builder in "DepthFirstTreeBuilder", "BestFirstTreeBuilder":
                patch.setattr(_classes, builder, lambda *_: pytest.fail("scikit-learn was to grow the tree"))
            return fit(self, *arguments, **options)

    monkeypatch.setattr(EngineTree, "__init__", watched_construct)
    monkeypatch.setattr(EngineTree, "_fit", watched_fit)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and report.passed and not item.stash[USES]:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "It uses neither of our classes.")
    return report
