"""Surrogates are those that a brute-force search finds, and they place rows as rpart's do."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings

import fasttree
from fasttree.model.records import encode_tree
from tests.growth.test_exact import FORMS, as_table, cart, fit_in_form, small_tables

TABLES = ["iris", "glass", "diabetes", "vote", "soybean", "breast_cancer", "credit_g", "labor"]
TABLES += ["contact_lenses", "stagec", "cpu", "servo", "ozone", "cu_summary"]


def read_split(model, splits, index):
    """The column, and its categories' branches or its threshold and whether that is flipped."""
    column = int(splits.column[index])
    listed = slice(*splits.category_start[index : index + 2])
    names = [model.schema_.types[column].categories[code] for code in splits.category_code[listed]]
    if names:
        return column, dict(zip(names, splits.category_branch[listed].tolist(), strict=True))
    return column, (float(splits.threshold[index]), bool(splits.flipped[index]))


def verdict(split, cells):
    column, rule = split
    if cells[column] is None:
        return None
    return rule.get(cells[column]) if isinstance(rule, dict) else int((cells[column] > rule[0]) != rule[1])


def imitations(rows, placed, column, heavier):
    """Every surrogate that the column may offer, in the order that breaks ties."""
    known = [(cells[column], branch, weight) for cells, branch, weight in placed if cells[column] is not None]
    if known and isinstance(known[0][0], str):
        leads = {value: 0 for value, _, _ in known}
        for value, branch, weight in known:
            leads[value] += weight if branch else -weight
        yield column, {value: int(lead > 0) if round(lead, 9) else heavier for value, lead in leads.items()}
    elif known:
        for low, high in pairwise(sorted({cells[column] for cells, _, _ in rows} - {None})):
            if 2 <= sum(value <= low for value, _, _ in known) <= len(known) - 2:
                yield from ((column, ((low + high) / 2, flipped)) for flipped in (False, True))


def best_surrogates(rows, split):
    placed = [(cells, verdict(split, cells), weight) for cells, _, weight in rows]
    placed = [row for row in placed if row[1] is not None]
    sides = [round(sum(weight for _, branch, weight in placed if branch == side), 9) for side in (0, 1)]
    heavier = int(sides[1] > sides[0])

    def agreement(surrogate):
        return round(
            sum(weight for cells, branch, weight in placed if verdict(surrogate, cells) == branch), 9
        )

    others = [column for column in range(len(rows[0][0])) if column != split[0]]
    offers = [
        max(imitations(rows, placed, column, heavier), key=agreement, default=None) for column in others
    ]
    useful = [offer for offer in offers if offer and agreement(offer) > max(sides)]
    return sorted(useful, key=agreement, reverse=True)[:5], heavier


def assert_surrogates_are_best(model, rows):
    tree = model.tree_
    at_node = {0: [row for row in rows if row[2] > 0]}
    for node in range(tree.n_nodes):
        assert tree.n_rows[node] == len(at_node[node])
        assert tree.weight[node] == pytest.approx(sum(row[2] for row in at_node[node]))
        if tree.is_leaf[node]:
            continue
        split = read_split(model, tree.splits, node)
        surrogates, heavier = best_surrogates(at_node[node], split)
        stored = range(*tree.surrogate_start[node : node + 2])
        assert [read_split(model, tree.surrogates, index) for index in stored] == surrogates
        assert tree.blank_branch[node] == heavier
        for row in at_node[node]:
            verdicts = [*(verdict(each, row[0]) for each in (split, *surrogates)), heavier]
            branch = next(branch for branch in verdicts if branch is not None)
            at_node.setdefault(tree.first_child[node] + branch, []).append(row)


def related_columns(n_rows, n_columns, seed=0):
    """Small whole numbers that follow one hidden quantity, some in reverse, with blanks and many zeros."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=n_rows)
    X = np.round(hidden[:, None] * rng.choice([-1, 1], n_columns) + rng.normal(size=(n_rows, n_columns)))
    X[rng.random(X.shape) < 0.2] = np.nan
    return X, (hidden + rng.normal(size=n_rows) / 2 > 0).astype(int)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
@settings(max_examples=60)
@given(small_tables())
def test_small_tables(criterion, form, data):
    rows, kinds = data
    _, y, weights = zip(*rows, strict=True)
    model = fit_in_form(cart(criterion, missing="surrogate"), form, as_table(rows, kinds), y, weights)
    assert_surrogates_are_best(model, rows)


@pytest.mark.parametrize("form", [*FORMS, "sparse"])
def test_the_best_five_of_many(form):
    X, y = related_columns(150, 12)
    model = fasttree.CARTClassifier(missing="surrogate")
    model.fit(scipy.sparse.csr_array(X), y) if form == "sparse" else fit_in_form(model, form, X, y)
    cells = np.where(np.isnan(X), None, X).tolist()
    assert_surrogates_are_best(model, [(row, target, 1) for row, target in zip(cells, y, strict=True)])
    assert np.diff(model.tree_.surrogate_start).max() == 5
    assert model.tree_.surrogates.flipped.any()


def test_any_number_of_threads_gives_the_tree_whose_leaves_the_rows_reach():
    X, y = related_columns(20_000, 14)
    X[:, ::2] += np.random.default_rng(1).random((20_000, 7))
    weights = np.random.default_rng(2).random(20_000)
    one, three = (
        fasttree.CARTClassifier(missing="surrogate", n_jobs=n_jobs).fit(X, y, weights) for n_jobs in (1, 3)
    )
    assert encode_tree(one.tree_) == encode_tree(three.tree_)
    reached = np.bincount(one.apply(X), minlength=one.tree_.n_nodes)
    assert np.array_equal(reached, one.tree_.n_rows * one.tree_.is_leaf)


def test_a_perfect_surrogate_serves_blanks_that_training_never_saw():
    X = pd.DataFrame({"size": [1.0, 2, 3, 7, 8], "kind": list("aaabb")})
    model = fasttree.CARTClassifier(missing="surrogate").fit(X, list("nnnyy"))
    blanks = pd.DataFrame({"size": np.nan, "kind": ["a", "b", None, "new"]})
    assert model.predict(blanks).tolist() == list("nynn")
    assert model.feature_importances_.tolist() == [1, 0]


@pytest.mark.parametrize("name", TABLES)
def test_each_leaf_lies_within_one_of_rpart(shared, name):
    table = pd.read_csv(shared / "reference" / f"{name}.csv")
    results = json.loads((shared / "reference" / f"{name}.json").read_text())
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    criterion = "gini" if results["task"] == "classification" else "squared_error"
    model = cart(criterion, missing="surrogate", min_samples_split=20, min_samples_leaf=7).fit(X, y)
    assert pd.Series(results["rpart"]["where"]).groupby(model.apply(X)).nunique().max() == 1
