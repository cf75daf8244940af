"""Text, rules and explanations."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from random_trees import (
    DAY,
    SCHEMA,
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

from fasttree.data.schema import ColumnType, Kind, Schema
from fasttree.export.explain import explain
from fasttree.export.rules import to_rules
from fasttree.export.text import to_text
from fasttree.export.values import short_threshold, short_time, word_value
from fasttree.model.splits import OBLIQUE
from fasttree.model.tree import SHARED

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def fork(split, left=None, right=None, **options):
    return Node(split, [left or Node(weights=(3, 1)), right or Node(weights=(0, 2))], **options)


def row_with(**cells):
    return as_columns([[cells.get(name) for name in SCHEMA.names]])


@given(FINITE, FINITE)
def test_a_short_threshold_keeps_both_neighbours_on_their_sides(below, above):
    assume(below < above)
    assert below <= float(word_value(short_threshold(cut(0, below, above).threshold, below, above))) < above


@given(st.integers(-3000, 3000), st.integers(1, 3000))
def test_no_threshold_has_fewer_digits(first, gap):
    def n_digits(number):
        return len(f"{abs(number):.4f}".replace(".", "").strip("0"))

    below, above = first / 100, (first + gap) / 100
    fewest = min(n_digits(step / 100) for step in range(first, first + gap))
    assert n_digits(short_threshold(below / 2 + above / 2, below, above)) == fewest


def test_a_threshold_never_reads_as_the_float32_value_above_it():
    below, above = float(np.float32(0.09)), float(np.float32(0.1))
    assert short_threshold((below + above) / 2, below, above) < 0.1


@pytest.mark.parametrize(
    ("below", "above", "unit", "expected"),
    [
        (0, DAY, "datetime64[us]", "1970-01-01"),
        (-DAY - 5, -5, "datetime64[us]", "1969-12-31"),
        (3599, 3601, "datetime64[s]", "1970-01-01T01:00"),
        (2**60 + 1, 2**60 + 2, "datetime64[ns]", str(np.datetime64(2**60 + 1, "ns"))),
        (100, 130, "timedelta64[s]", "2 minutes"),
    ],
)
def test_times_print_in_the_coarsest_unit_that_parts_the_rows(below, above, unit, expected):
    assert str(short_time((below + above) // 2, float(below), float(above), unit)) == expected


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
        "|   <b>色泽</b> in {O'Brien, 'a,b'} (6 rows)",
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
    assert str(to_rules(model)[-2]).startswith("if 19998 < width <= 19999 then yes")
    assert explain(model, row_with(width=20_000)).count("\n") == 20_001


def test_rules_merge_a_columns_conditions_and_say_where_blanks_go():
    root = fork(cut(0, 30, 31), right=fork(cut(0, 45, 46), saw_blanks=True), blank_branch=1, saw_blanks=True)
    rules = to_rules(build_model(root))
    assert [rule.premise for rule in rules] == ["width <= 30", "30 < width <= 45 or missing", "width > 45"]
    assert rules.to_records()[1] == {
        "conditions": "30 < width <= 45 or missing",
        "prediction": "no",
        "support": 4,
        "confidence": 0.75,
        "may_be_missing": "width",
        "node": 3,
    }
    assert str(to_rules(build_model(fork(cut(0, 1, 2))))[0]).endswith("[may be missing: width]")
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
    assert to_text(model).startswith("width <= 2:")
    assert explain(model, row_with(width=2.2)).splitlines()[0] == "width <= 2.5 (it is 2.2)"


def test_an_explanation_tells_how_a_blank_was_placed():
    surrogate = cut(4, 0, 1)
    surrogate.flipped = True
    model = build_model(fork(cut(0, 1, 2), surrogates=[cut(1, 5, 6), surrogate], blank_branch=1))
    assert explain(model, row_with(size=3)).splitlines()[0] == (
        "width is missing, but size > small (it is huge), so it takes the branch width <= 1"
    )
    assert explain(build_model(fork(cut(0, 1, 2), blank_branch=SHARED)), row_with()).splitlines() == [
        "width is missing, so the row is divided",
        "67% as if width <= 1",
        "|   leaf: no (4 rows, 75%)",
        "33% as if width > 1",
        "|   leaf: yes (2 rows, 100%)",
        "prediction: no",
    ]
    stops = build_model(fork(Split(6, branches={0: 0, 1: 1}), multiway=True))
    assert explain(stops, row_with(share=UNSEEN)).startswith("share is a new category, so it stops here: no")
