"""The votes of rule sets and of boosted models, as in `model/voting.py`."""

from __future__ import annotations

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fasttree.export.onnx.graph import Graph
from fasttree.export.onnx.inputs import Inputs
from fasttree.export.onnx.trees import TreeEnds
from fasttree.export.onnx.walk import Routes, walk
from fasttree.model.model import Model, TreeModel
from fasttree.model.rule_set import DEFAULT_VOTE, FULL_VOTE, RuleSet
from fasttree.model.splits import Splits
from fasttree.model.voting import LEAST_LEAD, node_votes


class Election(NamedTuple):
    answers: str  # [row, class]: 1 for the answer, and else 0
    confidences: str  # [row, 1], from 0 to 1
    totals: str  # [row, class]


def count_votes(graph: Graph, inputs: Inputs, model: Model) -> tuple[str, str]:
    """The votes and the probabilities."""
    elections = [_elect(graph, inputs, rules) for rules in model.rule_sets]
    parts = [_tree_votes(graph, inputs, tree) for tree in model.trees]
    parts += [graph.op("Mul", election.answers, election.confidences) for election in elections]
    votes = reduce(partial(graph.op, "Add"), parts)

    def as_shares(amounts: str) -> str:
        return graph.op("Div", amounts, graph.op("ReduceSum", amounts, [1]))

    if len(elections) != 1:
        return votes, as_shares(votes)
    (answers, confidences, totals), chance = elections[0], 1 / len(model.class_weights)
    shares = as_shares(graph.op("Add", totals, graph.op("Mul", answers, 0.5)))
    lead = graph.op(
        "Max", graph.op("Div", graph.op("Sub", confidences, chance), 1 - chance or 1.0), LEAST_LEAD
    )
    return votes, graph.op(
        "Add", graph.op("Mul", lead, shares), graph.op("Mul", graph.op("Sub", 1.0, lead), chance)
    )


def _tree_votes(graph: Graph, inputs: Inputs, model: TreeModel) -> str:
    def votes_at(nodes: np.ndarray) -> np.ndarray:
        return (model.labels[nodes, None] == np.arange(model.tree.n_classes)) * node_votes(model)[nodes, None]

    return TreeEnds(graph, inputs, model.tree).mix(votes_at, model.tree.n_classes)


def _elect(graph: Graph, inputs: Inputs, rules: RuleSet) -> Election:
    classes = np.arange(len(rules.class_weight), dtype=np.int64)
    # The default is a last rule that every row meets. It has a confidence, but adds to no total.
    labels, votes = np.append(rules.label, rules.default).astype(np.int64), np.append(rules.vote, 0.0)
    met = _rules_met(graph, inputs, rules)
    totals = graph.op("MatMul", met, (labels[:, None] == classes) * votes[:, None])
    favoured = graph.op("Add", totals, 0.5 * (classes == rules.default))  # the totals are whole numbers
    answers = graph.op("ArgMax", favoured, axis=1)
    for_answer = graph.op("Mul", met, graph.cast(graph.op("Equal", answers, labels), np.float64))
    confidences = graph.op("Mul", for_answer, np.append(rules.vote, DEFAULT_VOTE) / FULL_VOTE)
    is_answer = graph.cast(graph.op("Equal", answers, classes), np.float64)
    return Election(is_answer, graph.op("ReduceMax", confidences, axes=[1]), totals)


def _rules_met(graph: Graph, inputs: Inputs, rules: RuleSet) -> str:
    """[row, rule], with a last column of ones. Each row walks each rule's conditions, until one fails."""
    met, failed = len(rules.conditions), len(rules.conditions) + 1
    splits = Splits.join([rules.conditions, Splits.empty(2)])
    if_met, otherwise = np.arange(1, len(splits) + 1), np.full(len(splits), failed)
    if_met[rules.condition_start[1:] - 1] = met
    routes = Routes(
        splits, lambda states, branches: np.where(branches, failed, if_met[states]), otherwise, otherwise
    )

    starts = graph.full(inputs.n_rows, rules.condition_start)
    shape = graph.op("Shape", starts)
    rows = graph.op("Expand", graph.op("Unsqueeze", graph.op("Range", 0, inputs.n_rows, 1), [1]), shape)
    states = walk(
        graph, inputs, routes, graph.op("Reshape", starts, [-1]), graph.op("Reshape", rows, [-1])
    ).states
    return graph.cast(graph.op("Equal", graph.op("Reshape", states, shape, allowzero=1), met), np.float64)
