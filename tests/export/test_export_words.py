"""Text, rules and explanations."""

import html
import math
import operator
import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from fasttree import C45Classifier, CARTClassifier, CARTRegressor
from fasttree.data.schema import ColumnType, Kind, Schema
from fasttree.export.answers import Answers
from fasttree.export.conditions import branch_conditions
from fasttree.export.explain import explain
from fasttree.export.rules import to_rules
from fasttree.export.text import to_text
from fasttree.export.thresholds import plain_time
from fasttree.model.splits import OBLIQUE
from fasttree.model.tree import SHARED
from tests.oracles.random_trees import (
    DAY,
    SCHEMA,
    SCRIPT,
    UNSEEN,
    Node,
    Split,
    as_columns,
    build_model,
    cut,
    ends,
    predict,
    random_root,
    random_rows,
    staircase_root,
)

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def fork(split, left=None, right=None, **options):
    return Node(split, [left or Node(weights=(3, 1)), right or Node(weights=(0, 2))], **options)


def row_with(**cells):
    return as_columns([[cells.get(name) for name in SCHEMA.names]])


COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def holds(words, row, read):
    """Whether a row meets a printed condition, such as "a <= 2" or "1 < a <= 2"."""
    parts = words.split(" ")
    values = [row[part] if part in row else read(part) for part in parts[::2]]
    return all(COMPARISONS[sign](*values[i : i + 2]) for i, sign in enumerate(parts[1::2]))


def first_condition(below, above):
    return to_text(build_model(fork(cut(0, below, above)))).split(":")[0]


@given(FINITE, FINITE)
def test_a_printed_threshold_keeps_both_neighbours_and_itself_on_their_sides(below, above):
    assume(below < above)
    words = first_condition(below, above)
    for cell in below, above, float(words.split()[-1]):
        assert holds(words, {"width": cell}, float) == (cell <= cut(0, below, above).threshold)


@given(st.integers(-3000, 3000), st.integers(1, 3000))
def test_the_threshold_between_decimals_is_their_decimal_midpoint(first, gap):
    words = first_condition(first / 100, (first + gap) / 100)
    assert float(words.split()[-1]) == (2 * first + gap) / 200


@pytest.mark.parametrize(
    ("ticks", "unit", "expected"),
    [
        (DAY, "datetime64[us]", "1970-01-02"),
        (DAY // 2, "datetime64[us]", "1970-01-01T12:00"),
        (-5, "datetime64[us]", "1969-12-31T23:59:59.999995"),
        (3600, "datetime64[s]", "1970-01-01T01:00"),
        (2**60 + 1, "datetime64[ns]", str(np.datetime64(2**60 + 1, "ns"))),
        (120, "timedelta64[s]", "2 minutes"),
        (115, "timedelta64[s]", "115 seconds"),
    ],
)
def test_times_print_in_the_coarsest_unit_that_holds_them_exactly(ticks, unit, expected):
    assert str(plain_time(ticks, unit)) == expected


def assert_stated_everywhere(model, row, column, sign, number, tmp_path):
    first = f"{column} {sign} {number}"
    assert model.to_text().startswith(f"{first}: ")
    assert model.to_rules()[0].premise == first
    assert model.explain(row).startswith(f"{first} (it is ")
    model.plot(tmp_path / "tree.svg")
    svg = (tmp_path / "tree.svg").read_text(encoding="utf-8")
    page = re.sub(r"\\u00(..)", lambda match: chr(int(match[1], 16)), model.to_html())
    for document in model.to_dot(), svg, page:
        stated = re.findall(
            r"([<>]=?) (\d[\d.]*\d)", html.unescape(re.sub(r"(?s)<script>.*?</script>", "", document))
        )
        assert set(stated) == {(sign, number), ({"<=": ">", "<": ">="}[sign], number)}


@pytest.mark.parametrize(
    ("pair", "dtype", "sign", "number"),
    [
        ((5, 20), "float64", "<=", "12.5"),
        ((5, 20), "int64", "<=", "12.5"),
        ((0.1, 0.2), "float64", "<=", "0.15"),
        ((0.1, 0.2), "float32", "<=", "0.15"),
        ((0.09, 0.1), "float32", "<=", "0.095"),
        ((0.1, 0.7), "float64", "<", "0.4"),
    ],
)
def test_every_output_states_the_same_number(pair, dtype, sign, number, tmp_path):
    X = pa.table({"x": np.array(pair, dtype)})
    model = CARTClassifier().fit(X, ["a", "b"])
    assert_stated_everywhere(model, X[:1], "x", sign, number, tmp_path)
    assert model.predict(pa.table({"x": [float(number)]})).tolist() == ["a" if sign == "<=" else "b"]
    assert model.to_rules()[0].conditions[0].upper == model.tree_.splits.threshold[0]


def test_every_output_cuts_iris_at_2_45(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = CARTClassifier(max_depth=1).fit(X, y)
    assert_stated_everywhere(model, X[:1], "petal length (cm)", "<=", "2.45", tmp_path)
    assert model.to_rules()[0].conditions[0].upper == 2.45


def answers_by_text(text, row, read):
    """The answers on the lines that a row reaches."""
    answers, n_met = [], 0  # of the conditions above the line
    for line in text.splitlines():
        bars, words, answer = re.fullmatch(r"((?:\|   )*)(.+?)(?:: (\S+))? \(\d.*\)", line).groups()
        level = len(bars) // 4
        if level <= n_met:
            n_met = level + (words == "all rows" or holds(words, row, read))
            answers += [answer] * (answer is not None and n_met > level)
    return answers


def answers_by_rules(text, row, read):
    return [
        answer
        for premise, answer in re.findall(r"(?m)^if (.+) then (\S+) \(", text)
        if premise == "true" or all(holds(words, row, read) for words in premise.split(" and "))
    ]


def answers_by_bounds(rules, row):
    def meets(test):
        cell = row[test.column]
        return (test.lower is None or test.lower < cell) and (test.upper is None or cell <= test.upper)

    return [rule.prediction for rule in rules if all(map(meets, rule.conditions))]


def read_number(words):
    return int(words) if words.lstrip("-").isdigit() and abs(int(words)) > 2**53 else float(words)


TRAINING_CELLS = {
    "decimals": lambda rng: rng.integers(-99, 99, 24) / 10 ** rng.integers(1, 4),
    "float64": lambda rng: rng.standard_normal(24) * 10.0 ** rng.integers(-12, 12),
    "float32 decimals": lambda rng: (rng.integers(-99, 99, 24) / 10 ** rng.integers(1, 4)).astype(np.float32),
    "float32": lambda rng: (rng.standard_normal(24) * 10.0 ** rng.integers(-12, 12)).astype(np.float32),
    "integers": lambda rng: rng.integers(-500, 500, 24),
    "large integers": lambda rng: 2**62 + rng.integers(-500, 500, 24),
    "dates": lambda rng: rng.integers(-200, 200, 24).astype("datetime64[D]"),
    "times": lambda rng: (rng.integers(-200, 200, 24) * 86_400).astype("datetime64[s]"),
}


def new_cells(cells, printed, rng):
    """Values inside each gap of a training column, and each printed number with its neighbours."""
    known = np.unique(cells)
    if cells.dtype.kind == "M" or known[0] > 2**53:
        at = np.array(printed, cells.dtype)
        inside = known[:-1] + rng.integers(np.diff(known).astype(np.int64))
        return np.concatenate([known, inside, at - 1, at, at + 1])
    known = known.astype(np.float64)
    found = [known, known[:-1] + rng.random(len(known) - 1) * np.diff(known)]
    for dtype in [np.float64] + [np.float32] * (cells.dtype == np.float32):
        at = np.array(printed, dtype)
        down, up = np.nextafter(at, dtype(-np.inf)), np.nextafter(at, dtype(np.inf))
        found += [at, down, up, np.nextafter(down, dtype(-np.inf)), np.nextafter(up, dtype(np.inf))]
    return np.concatenate(found)


def lost_to_rounding(rules, row, X):
    """Whether a value lies between a threshold and its short form: 0.15000000000000002 is not <= 0.15.

    The two may differ by one step of the column's own type, and the short form itself is never excused.
    """
    for test in (test for rule in rules for test in rule.conditions):
        for bound in test.lower, test.upper:
            if (printed := getattr(bound, "printed", None)) is not None:
                assert abs(printed - bound) <= np.spacing(np.abs(X[test.column]).max())
                if printed < row[test.column] <= bound or bound < row[test.column] < printed:
                    return True
    return False


@pytest.mark.parametrize("kind", TRAINING_CELLS)
@pytest.mark.parametrize("learner", [CARTClassifier, CARTRegressor, C45Classifier])
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_the_printed_tree_and_rules_predict_new_values_as_the_model_does(learner, kind, seed):
    rng = np.random.default_rng(seed)
    X = {name: TRAINING_CELLS[kind](rng) for name in "ab"}
    y = sum(cells.argsort().argsort() // 7 for cells in X.values())
    model = learner().fit(pa.table(X), y)
    text, rules = model.to_text(), model.to_rules()
    rules_text, read = str(rules), np.datetime64 if kind in ("dates", "times") else read_number
    assert len(rules) > 1

    new = {
        name: new_cells(cells, list(map(read, re.findall(rf"{name} <=? (\S+?):? ", text))), rng)
        for name, cells in X.items()
    }
    n_rows = 2 * max(map(len, new.values()))
    new = {name: rng.permutation(np.resize(cells, n_rows)) for name, cells in new.items()}
    for place, expected in enumerate(model.predict(pa.table(new)).tolist()):
        row = {
            name: cells[place] if cells.dtype.kind == "M" else cells.item(place)
            for name, cells in new.items()
        }
        assert answers_by_bounds(rules, row) == [expected]
        if not lost_to_rounding(rules, row, X):
            assert list(map(float, answers_by_text(text, row, read))) == [expected]
            assert list(map(float, answers_by_rules(rules_text, row, read))) == [expected]


def test_text_of_every_kind_of_split():
    by_size = fork(cut(4, 1, 2), fork(Split(3, math.inf), blank_branch=1, saw_blanks=True))
    by_colour = fork(Split(5, branches={4: 0, 5: 0, 7: 1}), fork(cut(2, 2**62, 2**62 + 1)))
    root = fork(cut(0, 0.1234561, 0.1234569), by_size, by_colour, blank_branch=1, saw_blanks=True)
    assert to_text(build_model(root)).splitlines() == [
        "width <= 0.1234565 (8 rows)",
        "|   size <= medium (6 rows)",
        "|   |   day is not missing: no (4 rows, 75%)",
        "|   |   day is missing: yes (2 rows, 100%)",
        "|   size > medium: yes (2 rows, 100%)",
        "width > 0.1234565 or missing (8 rows)",
        f"""|   <b>色泽</b> in {{"q", 50%, {SCRIPT}, =1+1, O'Brien, 'a,b', a\\, 青绿}} (6 rows)""",
        "|   |   node <= 4611686018427387904: no (4 rows, 75%)",
        "|   |   node > 4611686018427387904: yes (2 rows, 100%)",
        "|   <b>色泽</b> = 'b&\\nc': yes (2 rows, 100%)",
    ]
    assert to_text(build_model(root), max_depth=0) == "all rows: yes (16 rows, 62%; 6 leaves folded)"


def test_a_weighted_sum_prints_with_the_columns_names():
    split = Split(OBLIQUE, 1.5, 1.2, 1.8, terms=((0, -0.25, 0), (1, -3.0, 0)))
    assert to_text(build_model(fork(split))).startswith('-0.25 * width - 3 * a "b" `c` <= 1.5: no')


def test_a_single_leaf_prints_its_real_label():
    assert to_text(build_model(Node(value=0.7), classes=None)) == "all rows: 0.7 (1 row)"
    assert str(to_rules(build_model(Node(weights=(0, 2))))) == "if true then yes (2 rows, 100%)"


def test_answers_with_a_large_offset_stay_distinct():
    root = fork(cut(0, 1, 2), Node(value=1e9 + 0.25), Node(value=1e9 + 0.5), value=1e9 + 0.375)
    assert ": 1000000000.25 " in to_text(build_model(root, classes=None))


def test_terminal_controls_are_not_printed():
    assert "\x1b" not in to_text(build_model(Node(), classes=("\x1b[2J", "b")))


def test_very_deep_trees_print_in_proportion():
    model = build_model(staircase_root(20_000))
    lines = to_text(model).splitlines()
    assert len(lines) == 40_000
    assert max(map(len, lines)) < 160
    assert str(to_rules(model)[-2]).startswith("if 19998.5 < width <= 19999.5 then yes")
    assert explain(model, row_with(width=20_000)).count("\n") == 20_001


def test_rules_merge_a_columns_conditions_and_say_where_blanks_go():
    root = fork(cut(0, 30, 31), right=fork(cut(0, 45, 46), saw_blanks=True), blank_branch=1, saw_blanks=True)
    rules = to_rules(build_model(root))
    assert [rule.premise for rule in rules] == [
        "width <= 30.5",
        "30.5 < width <= 45.5 or missing",
        "width > 45.5",
    ]
    assert rules.to_records()[1] == {
        "conditions": "30.5 < width <= 45.5 or missing",
        "prediction": "no",
        "support": 4,
        "confidence": 0.75,
        "may_be_missing": "width",
        "node": 3,
    }
    never_blank = to_rules(build_model(fork(cut(0, 1, 2))))
    assert [rule.may_be_missing for rule in never_blank] == [["width"], []]
    assert str(never_blank).splitlines() == [
        "if width <= 1.5 then no (4 rows, 75%)",
        "if width > 1.5 then yes (2 rows, 100%)",
        "Where a column had no blanks in training, a blank takes the side that had more of the rows.",
    ]
    assert "every branch" in str(to_rules(build_model(fork(cut(0, 1, 2), blank_branch=SHARED))))


@pytest.mark.parametrize("n_categories", [5, 60])
def test_rules_place_every_known_category_once(n_categories):
    schema = Schema((ColumnType(Kind.CATEGORY, tuple(f"c{code}" for code in range(n_categories))),))
    inner = fork(Split(0, branches={1: 0, 2: 1}), blank_branch=1)
    root = fork(Split(0, branches={0: 0, 1: 1, 2: 1, 3: 1}), right=inner, blank_branch=1)
    rules = to_rules(build_model(root, schema))
    for code, category in enumerate(schema.types[0].categories):
        met = [r.node for r in rules if (category in r.conditions[0].categories) != r.conditions[0].negated]
        assert met == [ends(root, [code])[0][0].index]
    assert rules[2].premise == ("x0 in {c2, c3, c4}" if n_categories == 5 else "x0 not in {c0, c1}")


def test_a_category_without_a_branch_gets_a_fallback_rule():
    rules = to_rules(build_model(fork(Split(6, branches={0: 0, 1: 1}), multiway=True)))
    assert len(rules) == 2
    assert str(rules).splitlines()[2] == "otherwise, if share in {3, 5} then no (6 rows, 50%)"


@pytest.mark.parametrize("blanks", ["learned", "surrogate", "fractional"])
def test_an_explanation_reaches_the_rows_ends_and_prediction(blanks):
    for seed in range(10):
        root = random_root(seed, blanks)
        model = build_model(root, classes=("a", "b", "c"))
        for row in random_rows(seed, 20):
            words = explain(model, as_columns([row]))
            assert words.endswith(f"prediction: {predict(model, root, row)}")
            assert words.count("leaf: ") + words.count("stops here") == len(ends(root, row))


def test_an_explanation_stays_true_of_a_value_between_the_training_rows():
    model = build_model(fork(cut(0, 1.9, 3.0)))
    assert to_text(model).startswith("width <= 2.45:")
    assert explain(model, row_with(width=2.2)).splitlines()[0] == "width <= 2.45 (it is 2.2)"


def test_an_explanation_tells_how_a_blank_was_placed():
    surrogate = cut(4, 0, 1)
    surrogate.flipped = True
    model = build_model(fork(cut(0, 1, 2), surrogates=[cut(1, 5, 6), surrogate], blank_branch=1))
    assert explain(model, row_with(size=3)).splitlines()[0] == (
        "width is missing, but size > small (it is huge), so it takes the branch width <= 1.5"
    )
    assert explain(build_model(fork(cut(0, 1, 2), blank_branch=SHARED)), row_with()).splitlines() == [
        "width is missing, so the row is divided",
        "67% as if width <= 1.5",
        "|   leaf: no (4 rows, 75%)",
        "33% as if width > 1.5",
        "|   leaf: yes (2 rows, 100%)",
        "prediction: no",
    ]
    stops = build_model(fork(Split(6, branches={0: 0, 1: 1}), multiway=True))
    assert explain(stops, row_with(share=UNSEEN)).startswith("share is a new category, so it stops here: no")


@pytest.mark.parametrize("missing", ["learned", "surrogate", "fractional"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_text_words_each_branch_and_leaf_as_it_is_worded_alone(missing, dtype):
    rng = np.random.default_rng(0)
    X = (rng.integers(-30, 30, (400, 4)) / [1, 10, 7, 10]).astype(dtype)
    X[:, 2:][rng.random((400, 2)) < 0.2] = np.nan
    fitted = CARTClassifier(missing=missing).fit(X, rng.integers(0, 2, 400), rng.integers(1, 3, 400))
    model = fitted._predictor.model
    answers = Answers(model)

    def lines_below(node):
        for child, condition in enumerate(branch_conditions(model, node), model.tree.first_child[node]):
            if model.tree.is_leaf[child]:
                yield f"{condition}: {answers.answer(child)} ({answers.evidence(child)})"
            else:
                yield f"{condition} ({answers.rows(child)})"
                yield from lines_below(child)

    expected = list(lines_below(0))
    lines = [re.sub(r"^[| ]*(\[\d+\] )?", "", line) for line in to_text(model).splitlines()]
    assert lines[: len(expected)] == expected
