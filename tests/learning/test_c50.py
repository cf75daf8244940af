import itertools
import json
import math
import pickle
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse import csc_matrix
from scipy.special import stirling2
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree import C50Classifier
from fasttree._kernels.c50.grouping import partition_bits
from fasttree._kernels.c50.rule_errors import RuleSetErrors
from fasttree.cli import main
from fasttree.data.memory.columns import as_columns, conform
from fasttree.growth.local import LocalSource
from fasttree.learning.c50 import drafts
from fasttree.model.file import write_model_file
from fasttree.model.validation import validated
from tests.oracles.databases import open_database
from tests.oracles.tables import JOBS, TYPES, people

KINDS = {"tree": {}, "rules": {"rules": True}, "boosted": {"trials": 5}, "both": {"trials": 5, "rules": True}}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@parametrize_with_checks([C50Classifier(**kind) for kind in [*KINDS.values(), {"winnow": True}]])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_predictions_and_sizes_are_close_to_the_recorded_c50(shared):
    agreements, sizes = {}, []
    for path in sorted((shared / "reference").glob("*.json")):
        if "c50" in (recorded := json.loads(path.read_text())):
            X, peer = pd.read_csv(path.with_suffix(".csv")), recorded["c50"]
            y = X.pop(recorded["target"])
            tree, rules = C50Classifier().fit(X, y), C50Classifier(rules=True).fit(X, y)
            agreements[path.stem] = np.mean(tree.predict(X) == peer["predictions"])
            sizes.append([tree.get_n_leaves(), rules.get_n_leaves(), peer["leaves"], peer["rules"]])
    # Pruning raises no subtree on these tables. Where it does, C5.0 grows that subtree again.
    assert [agreements[name] for name in ("contact_lenses", "iris", "labor", "vote")] == [1] * 4
    assert min(agreements.values()) > 0.9
    leaves, rules, peer_leaves, peer_rules = np.sum(sizes, axis=0)
    assert leaves <= 1.1 * peer_leaves
    assert rules <= 1.1 * peer_rules


@pytest.mark.parametrize("n_items", [3, 20, 63, 64, 300])
def test_partition_bits(n_items):
    for n_groups in range(2, n_items + 1, 1 + n_items // 20):
        exact = math.log2(stirling2(n_items, n_groups, exact=True))
        assert partition_bits(n_items, n_groups) == pytest.approx(exact, abs=0.002)


def information(weights):
    return sum(weight * math.log2(sum(weights) / weight) for weight in weights if weight)


def best_stage(table, min_cases):
    """Join the cheapest pair again and again, trying every pair each time."""

    def impurity(group):
        return information(table[group].sum(axis=0))

    groups, stages = [[category] for category in range(len(table))], []
    while len(groups) >= 2:
        heavy = [group for group in groups if table[group].sum() >= min_cases]
        gain = information(table.sum(axis=0)) - sum(map(impurity, groups))
        gain -= math.log2(stirling2(len(table), len(groups), exact=True))
        if len(heavy) >= 2:
            stages.append((gain / information([table[group].sum() for group in groups]), sorted(groups)))
        pairs = [pair for pair in itertools.combinations(groups, 2) if list(pair) != heavy] or [groups]
        one, other = min(pairs, key=lambda pair: impurity(pair[0] + pair[1]) - sum(map(impurity, pair)))
        groups = [group for group in groups if group not in (one, other)] + [sorted(one + other)]
    return max(stages)[1]


@pytest.mark.parametrize("min_cases", [2, 150])
@pytest.mark.parametrize("seed", range(12))
def test_categories_are_grouped_as_by_brute_force(seed, min_cases):
    rng = np.random.default_rng(seed)
    table = 1 + rng.random((3 + seed, 3)) ** 3 * 200
    table[0, 0], table[1, 1] = 300, 300
    categories, classes = np.indices(table.shape).reshape(2, -1)
    model = C50Classifier(prune=None, max_depth=1, min_cases=min_cases, categorical_features="all")
    branches = model.fit(categories[:, None], classes, table.ravel()).tree_.splits.category_branch
    assert [np.flatnonzero(branches == b).tolist() for b in np.unique(branches)] == best_stage(
        table, min_cases
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_set_knows_what_each_move_changes(seed):
    rng = np.random.default_rng(seed)
    covers, truths, weights = (
        rng.random((9, 60)) < 0.3,
        rng.integers(3, size=60, dtype=np.int32),
        rng.random(60),
    )
    labels, votes = rng.integers(3, size=9, dtype=np.int32), rng.integers(1, 3, size=9, dtype=np.int32)

    def errors(chosen):
        totals = covers.T @ (np.eye(3)[labels] * (votes * chosen)[:, None])
        return weights @ ((totals.argmax(axis=1) != truths) | ~totals.any(axis=1))

    starts, rows = np.append(0, covers.sum(axis=1).cumsum()), covers.nonzero()[1].astype(np.int32)
    rule_set = RuleSetErrors(truths, weights, 3, starts, rows, labels, votes, rng.random(9) < 0.5)
    for rule in rng.integers(9, size=12):
        rule_set.toggle(rule)
        assert rule_set.errors == pytest.approx(errors(rule_set.chosen))
        after = [errors(rule_set.chosen ^ move) for move in np.eye(9, dtype=bool)]
        assert rule_set.errors + rule_set.changes == pytest.approx(after)


def meets(row, condition):
    value = row[condition.column]
    if value is None or condition.categories is not None:
        return value in (condition.categories or ())
    return (condition.lower is None or value > condition.lower) and (
        condition.upper is None or value <= condition.upper
    )


def test_the_printed_rules_give_the_predictions_and_their_own_counts():
    X, y = people(0, 0.15, n_rows=600)
    model = C50Classifier(rules=True).fit(X, y)
    rules, default = model.to_rules(), str(model.to_rules()).splitlines()[-2].split()[-1]
    fires = np.array(
        [[all(meets(row, c) for c in rule.conditions) for rule in rules] for row in X.to_pylist()]
    )
    assert len(rules) == model.get_n_leaves() > 3
    for rule, rows in zip(rules, fires.T, strict=True):
        assert rule.support == rows.sum()
        assert rule.confidence == pytest.approx(
            ((y[rows] == rule.prediction).sum() + 1) / (rows.sum() + 2), abs=6e-4
        )
    votes = [[rule.confidence * (rule.prediction == label) for label in model.classes_] for rule in rules]
    totals = fires @ np.array(votes) + 1e-6 * (model.classes_ == default)
    assert list(model.classes_[totals.argmax(axis=1)]) == list(model.predict(X))


@pytest.mark.parametrize("blank_share", [0, 0.15])
def test_the_finished_tree_counts_its_rows(blank_share):
    X, y = people(0, blank_share, [f"job {number}" for number in range(20)], 1500)
    model = C50Classifier().fit(X, y)
    tree, visits = validated(model.model_).tree, model.decision_path(X).toarray()
    assert tree.n_rows.tolist() == (visits > 0).sum(axis=0).tolist()
    np.testing.assert_allclose(tree.class_weights(), visits.T @ (y[:, None] == model.classes_))
    assert tree.impurity * tree.weight == pytest.approx(list(map(information, tree.class_weights())))
    leaves = np.flatnonzero(tree.is_leaf)
    assert len(set(zip(tree.parent[leaves], model.model_.labels[leaves], strict=True))) == len(leaves)


def test_global_pruning_spends_at_most_one_standard_error():
    X, y = make_classification(2000, 8, n_informative=6, flip_y=0.1, random_state=0)
    local, pruned = C50Classifier(global_pruning=False).fit(X, y), C50Classifier().fit(X, y)
    before, after = (np.sum(model.predict(X) != y) for model in (local, pruned))
    assert pruned.get_n_leaves() < local.get_n_leaves()
    assert before < after <= before + math.sqrt(before * (1 - before / 2000))


@pytest.mark.parametrize("rules", [False, True])
def test_boosting_beats_one_trial(rules):
    X, y = make_classification(3000, 10, n_informative=8, random_state=0)
    one, ten = (C50Classifier(trials=trials, rules=rules).fit(X[:1000], y[:1000]) for trials in (1, 10))
    assert ten.score(X[1000:], y[1000:]) > one.score(X[1000:], y[1000:]) + 0.02
    assert len(ten.estimators_) == 10
    assert ten.estimators_[0].to_text() == one.to_text()
    assert not hasattr(ten, "tree_")
    assert not hasattr(one, "estimators_")
    with pytest.raises(ValueError, match="pruned needs"):
        ten.pruned(max_leaves=3)


def test_winnowing_drops_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 40))
    y = (X[:, 0] > 0) ^ (rng.random(400) < 0.2)
    plain, winnowed = (
        C50Classifier(winnow=winnow).fit(X, y).feature_importances_ for winnow in (False, True)
    )
    assert winnowed.argmax() == 0
    assert np.count_nonzero(winnowed) < np.count_nonzero(plain)


@each_kind
def test_costs_make_the_costly_mistake_rarer(kind):
    X, y = make_classification(4000, 6, n_informative=4, flip_y=0.2, class_sep=0.7, random_state=0)
    models = (C50Classifier(costs=costs, **kind).fit(X[:2000], y[:2000]) for costs in (None, {(1, 0): 6}))
    plain, costly = (np.array([[0, 1], [6, 0]])[y[2000:], model.predict(X[2000:])].mean() for model in models)
    assert costly < 0.85 * plain


@each_kind
def test_every_form_of_a_column_gives_the_same_model(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 9, (400, 3)) * (rng.random((400, 3)) < 0.6)
    y = X.sum(axis=1) + rng.normal(0, 2, 400) > 5
    expected = C50Classifier(**kind).fit(X, y).predict_proba(X)
    times = pd.DataFrame(X.astype("M8[s]"))
    for table in sparse.csr_matrix(X), X.astype(np.float32), X + 2**60, times, fasttree.prepare(X):
        np.testing.assert_allclose(C50Classifier(**kind).fit(table, y).predict_proba(table), expected)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_equals_predict(dialect):
    new, _ = people(1, 0.25, [*JOBS, "unseen"], 80)
    rows = [list(row.values()) for row in new.to_pylist()]
    with open_database(dialect) as database:
        for name, kind in KINDS.items():
            model = C50Classifier(**kind).fit(*people(0, 0.15))
            assert database.evaluate(model.to_sql(dialect), TYPES, rows) == list(model.predict(new)), name


@each_kind
@pytest.mark.parametrize("n_rows", [2, 300])
def test_saving_and_every_export(kind, n_rows, tmp_path):
    X, y = people(0, 0.1, n_rows=n_rows)
    model = C50Classifier(**kind).fit(X, y)
    model.save(tmp_path / "model.json")
    for copy in fasttree.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.get_params() == model.get_params()
        assert copy.to_text() == model.to_text()
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert list(model.classes_[model.predict_proba(X).argmax(axis=1)]) == list(model.predict(X))
    assert len(model.to_rules()) == model.get_n_leaves()
    assert model.explain(X.slice(1, 1)).endswith(f"prediction: {model.predict(X)[1]}")
    assert model.to_dot().count("->") >= model.get_n_leaves() - 1
    assert model.to_html().count("<script>") == 1
    model.plot(tmp_path / "model.svg")
    assert ElementTree.parse(tmp_path / "model.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("field", "value"), [("default", 7), ("label", [9]), ("vote", [0]), ("condition_start", [0, 0])]
)
def test_a_faulty_rule_set_is_refused(field, value, tmp_path):
    C50Classifier(rules=True).fit(*people(0, 0)).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())["content"]
    rules = content["model"]["rule_sets"][0]
    rules[field] = value if field == "default" else value + rules[field][len(value) :]
    write_model_file(path, content)
    with pytest.raises(ValueError, match="damaged"):
        fasttree.load(path)


@pytest.mark.parametrize(
    ("flags", "words"), [("", "C5.0 tree"), ("--rules", "rule set"), ("--trials 4", "4 boosted trees")]
)
def test_the_commands(flags, words, examples, tmp_path, capsys):
    data, model = str(examples / "iris.csv"), str(tmp_path / "model.json")
    target = pd.read_csv(data).columns[-1]
    assert main(["fit", data, "--target", target, "--algorithm", "c50", "-o", model, *flags.split()]) == 0
    assert words in capsys.readouterr().out
    assert main(["evaluate", model, data, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] > 0.95
    assert main(["show", model]) == main(["explain", model, data, "--row", "1"]) == 0
    assert "prediction: " in capsys.readouterr().out


@pytest.mark.parametrize("subtree_rows", [1, 40, 300])
def test_rules_drafted_within_subtrees_cover_what_they_say(monkeypatch, subtree_rows):
    def table(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((3000, 3)), columns=["a", "b", "noise"])
        X["kind"] = rng.choice(list("pqrstu"), len(X))
        y = ((X["a"] * 4).astype(int) + (X["b"] ** 2 * 3).astype(int) * 2 + X["kind"].map(ord) // 2) % 5
        return X.mask(rng.random(X.shape) < 0.01), y

    X, y = table(0)
    whole = C50Classifier(rules=True).fit(X, y)
    monkeypatch.setattr(drafts, "WHOLE_TABLE_WORK", 0)
    monkeypatch.setattr(drafts, "LEAST_WHOLE_TABLE_NODES", 5)
    monkeypatch.setattr(drafts, "SUBTREE_ROWS", subtree_rows)
    model = C50Classifier(rules=True).fit(X, y)
    assert model.score(*table(1)) > whole.score(*table(1)) - 0.03 > 0.8
    for rule in model.to_rules():
        meets = np.ones(len(X), bool)
        for condition in rule.conditions:
            cells = X[condition.column]
            if condition.column == "kind":
                meets &= cells.notna() & (cells.isin(condition.categories) != condition.negated)
            else:
                meets &= cells.between(condition.lower or -np.inf, condition.upper or np.inf)
        assert rule.support == meets.sum()
        assert rule.confidence == pytest.approx(
            ((y[meets] == rule.prediction).sum() + 1) / (meets.sum() + 2), abs=1e-3
        )


@pytest.mark.parametrize("layout", ["frame", "float32", "sparse"])
def test_a_column_taken_as_blank_routes_as_real_blanks_do(layout):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, (600, 5))
    y = (codes > 1).sum(axis=1) > 2
    if layout == "frame":
        X = pd.DataFrame(
            {
                "number": codes[:, 0] / 2,
                "integer": pd.array(codes[:, 1] + 2**60, "Int64"),
                "time": pd.to_datetime(codes[:, 2], unit="D"),
                "ordered": pd.Categorical(codes[:, 3], ordered=True),
                "category": pd.Categorical(codes[:, 4]),
            }
        )
    else:
        X = codes.astype(np.float32)
    tree = C50Classifier().fit(X, y).tree_
    assert set(tree.splits.column) >= set(range(5))
    source, rows = LocalSource(as_columns(csc_matrix(X) if layout == "sparse" else X)), np.arange(600)
    for column in range(5):
        blanked = pd.DataFrame(X).copy()
        blanked.iloc[1:, column] = np.nan if layout != "frame" else None
        expected = LocalSource(conform(blanked, source.schema)).ends(tree, rows[1:])
        for found, wanted in zip(source.ends(tree, rows[1:], column), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)
