"""C5.0's rule sets: a draft from every node of a tree, shortened, and then the best set of drafts."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fasttree._kernels.c50.rule_errors import RuleSetErrors
from fasttree.data.schema import Columns, Kind, Target
from fasttree.learning.c50.drafts import RULE_BIT_COST, Draft, draft_rules, log2_factorial
from fasttree.model.labels import node_errors
from fasttree.model.ragged import owners_of, starts_of
from fasttree.model.rule_set import ConditionReader, RuleSet
from fasttree.model.splits import Splits
from fasttree.model.tree import Tree


def learn_rules(
    tree: Tree, columns: Columns, target: Target, min_cases: float, costs: np.ndarray | None
) -> RuleSet:
    weights = _row_weights(target, costs)
    target, counted = replace(target, weights=weights), weights > 0
    class_weights = np.bincount(target.values, weights, target.n_classes)
    reader = ConditionReader(_branch_conditions(tree), columns)
    drafts = draft_rules(tree, reader, target, class_weights, costs)
    drafts.sort(key=lambda draft: (draft.label, -draft.vote))

    chosen = _first_choice(drafts, target.values, weights, class_weights, min_cases)
    tree_errors = node_errors(tree) @ tree.is_leaf / tree.weight[0] * class_weights.sum()
    drafts = _shortest_description(drafts, chosen, target, class_weights.sum(), tree_errors)

    uncovered = weights.copy()
    for draft in drafts:
        uncovered[draft.rows] = 0
    left = np.bincount(target.values, uncovered, target.n_classes)
    return RuleSet(
        conditions=_narrowed(drafts, reader, counted),
        condition_start=starts_of(np.array([len(draft.nodes) for draft in drafts], np.int64)),
        label=np.array([draft.label for draft in drafts], np.int32),
        vote=np.array([draft.vote for draft in drafts], np.int32),
        n_rows=np.array([len(draft.rows) for draft in drafts], np.int64),
        weight=np.array([draft.weight for draft in drafts], np.float64),
        right_weight=np.array([draft.right for draft in drafts], np.float64),
        class_weight=class_weights,
        default=int(np.argmax((left + 1) / (left.sum() + 2) + class_weights / class_weights.sum())),
    )


def _row_weights(target: Target, costs: np.ndarray | None) -> np.ndarray:
    """With costs, a row counts for what it costs on average to get its class wrong."""
    weights = np.ones(len(target.values)) if target.weights is None else target.weights
    if costs is None or (error_costs := costs.sum(axis=1) - costs.diagonal()).max() <= 0:
        return weights
    costly = weights * (error_costs / error_costs.max()).clip(1e-6)[target.values]  # no row may drop out
    return costly * (weights.sum() / costly.sum())


def _branch_conditions(tree: Tree) -> Splits:
    """For each node, what its parent asks of the rows that come to it."""
    parent, splits = tree.parent.clip(0), tree.splits
    owners = tree.first_child[owners_of(splits.category_start)] + splits.category_branch
    return replace(
        replace(splits, category_start=np.zeros_like(splits.category_start)).take(parent),
        flipped=(np.arange(tree.n_nodes) > tree.first_child[parent]) & ~tree.multiway[parent],
        category_start=starts_of(np.bincount(owners, minlength=tree.n_nodes)),
        category_code=splits.category_code[np.argsort(owners, kind="stable")],
        category_branch=np.zeros(len(owners), np.int32),
    )


def _first_choice(
    drafts: list[Draft], labels: np.ndarray, weights: np.ndarray, class_weights: np.ndarray, min_cases: float
) -> np.ndarray:
    """For each class, its surest rules whose newly covered rows are right by a margin of `min_cases`."""
    chosen, label = np.zeros(len(drafts), bool), -1
    for index, draft in enumerate(drafts):
        if draft.label != label:
            label, uncovered, lead = draft.label, weights.copy(), class_weights[draft.label]
        if lead <= 0 or draft.right < min_cases:
            continue
        new = uncovered[draft.rows]
        if 2 * new[labels[draft.rows] == label].sum() - new.sum() > min_cases:
            chosen[index], uncovered[draft.rows] = True, 0
            lead -= new.sum()  # the class's uncovered weight, less the wrong weight taken on
    return chosen


def _shortest_description(
    drafts: list[Draft], chosen: np.ndarray, target: Target, total: float, tree_errors: float
) -> list[Draft]:
    """Add or remove the one rule that most shortens the description of the rules and their errors."""
    if not drafts:
        return []
    assert target.weights is not None
    n_classes, starts = target.n_classes, starts_of(np.array([len(draft.rows) for draft in drafts]))
    rows = np.concatenate([draft.rows for draft in drafts])
    labels, votes = np.array([(draft.label, draft.vote) for draft in drafts], np.int32).T.copy()
    rule_set = RuleSetErrors(target.values, target.weights, n_classes, starts, rows, labels, votes, chosen)
    bits = np.array([draft.bits + math.log2(len(draft.nodes)) for draft in drafts])
    error_rate = (tree_errors + n_classes - 1) / (total + n_classes)
    error_rate = 0.45 if error_rate > 0.5 else error_rate
    # At error rate p, a wrong row takes log2((1 - p) / p) more bits than a right one, plus its class.
    error_bits = math.log2((1 - error_rate) / error_rate * (n_classes - 1))
    last = -1
    while True:
        chosen = rule_set.chosen
        n_chosen = int(chosen.sum())
        rule_bits = bits @ chosen - log2_factorial(n_chosen)
        toggled = rule_bits + np.where(
            chosen, math.log2(n_chosen or 1) - bits, bits - math.log2(n_chosen + 1)
        )
        changes = np.round(
            RULE_BIT_COST * (toggled.clip(0) - max(rule_bits, 0)) + error_bits * rule_set.changes, 2
        )
        changes[~chosen & (changes >= 0 if rule_set.errors > 1e-9 else True)] = np.inf
        if last >= 0:
            changes[last] = np.inf
        last = int(changes.argmin())
        if changes[last] > 0:
            return [draft for draft, is_chosen in zip(drafts, chosen, strict=True) if is_chosen]
        rule_set.toggle(last)


def _narrowed(drafts: list[Draft], reader: ConditionReader, counted: np.ndarray) -> Splits:
    """The drafts' conditions, ready to store.

    Each lists only the categories that its rule covers, or has the values on each side of its threshold.
    """
    conditions = reader.conditions.take(np.array([node for draft in drafts for node in draft.nodes], np.intp))
    codes, index = [np.empty(0, np.int32)], 0
    distinct: dict[int, np.ndarray] = {}
    for draft in drafts:
        for node in draft.nodes:
            column = int(conditions.column[index])
            values = reader.values(column)
            if reader.columns.schema.types[column].kind == Kind.CATEGORY:
                codes.append(np.unique(values[draft.rows]))
            else:
                codes.append(codes[0])
                if column not in distinct:
                    distinct[column] = np.unique(values[counted & reader.is_known(column)])
                place = distinct[column].searchsorted(reader.threshold(node), "right")
                conditions.below[index], conditions.above[index] = distinct[column][place - 1 : place + 1]
            index += 1
    listed = np.concatenate(codes)
    return replace(
        conditions,
        category_start=starts_of(np.array([len(each) for each in codes[1:]], np.int64)),
        category_code=listed,
        category_branch=np.zeros_like(listed),
    )
