"""A voting model as JSON's lists and objects, and the checks on one that came from outside."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.data.limits import LARGEST, MAX_ROWS
from fasttree.data.schema import Schema
from fasttree.model.records import (
    decode_arrays,
    decode_meaning,
    decode_tree,
    encode_arrays,
    encode_meaning,
    encode_tree,
)
from fasttree.model.rule_set import FULL_VOTE, RuleSet
from fasttree.model.splits import SPLIT_ARRAYS, Splits
from fasttree.model.tree import Tree
from fasttree.model.validation import (
    check_arrays,
    check_meaning,
    check_runs,
    check_splits,
    check_tree,
    require,
    within,
)
from fasttree.model.voting import VotingModel

RULE_ARRAYS = {
    "condition_start": "int64",
    "label": "int32",
    "vote": "int32",
    "n_rows": "int64",
    "weight": "float64",
    "right_weight": "float64",
    "class_weight": "float64",
}


def encode_voting(model: VotingModel) -> dict[str, Any]:
    return encode_meaning(model) | {
        "trees": [encode_tree(member.tree) for member in model.trees],
        "rule_sets": [
            encode_arrays(rules, RULE_ARRAYS)
            | {"conditions": encode_arrays(rules.conditions, SPLIT_ARRAYS), "default": rules.default}
            for rules in model.rule_sets
        ],
    }


def decode_voting(record: Any) -> VotingModel:
    meaning = decode_meaning(record)
    trees = [decode_tree(tree, len(meaning["classes"])) for tree in record["trees"]]
    rule_sets = [
        RuleSet(
            conditions=Splits(**decode_arrays(rules["conditions"], SPLIT_ARRAYS)),
            default=rules["default"],
            **decode_arrays(rules, RULE_ARRAYS),
        )
        for rules in record["rule_sets"]
    ]
    return validated_voting(VotingModel((*trees, *rule_sets), **meaning))


def voting_without_caches(model: VotingModel) -> VotingModel:
    return replace(
        model, members=tuple(replace(member) for member in model.members), schema=replace(model.schema)
    )


def validated_voting(model: VotingModel) -> VotingModel:
    model = voting_without_caches(model)
    check_meaning(model)
    require(model.classes is not None, "the classes")
    require({type(member) for member in model.members} in ({Tree}, {RuleSet}), "the members")
    for member in model.members:
        if isinstance(member, RuleSet):
            _check_rules(member, model.schema, len(model.classes))
        else:
            require(member.n_classes == len(model.classes), "the classes")
            check_tree(member, model.schema)
    return model


def _check_rules(rules: RuleSet, schema: Schema, n_classes: int) -> None:
    check_arrays(rules, RULE_ARRAYS)
    conditions = rules.conditions
    groups = check_splits(conditions, np.full(len(conditions), 2), schema)
    require((conditions.column >= 0) & ~(groups & conditions.flipped), "the conditions")
    require(groups | (conditions.threshold < np.inf), "the conditions")
    require(conditions.category_branch == 0, "the conditions")
    require(
        check_runs(rules.condition_start, len(rules), "the conditions", conditions.column) > 0, "the rules"
    )
    per_rule = rules.vote, rules.n_rows, rules.weight, rules.right_weight
    require([len(array) == len(rules) for array in per_rule], "the arrays' lengths")
    require(type(rules.default) is int and 0 <= rules.default < n_classes, "the rules' classes")
    require(
        within(rules.label, 0, n_classes - 1) and len(rules.class_weight) == n_classes, "the rules' classes"
    )
    require(within(rules.vote, 1, FULL_VOTE) and within(rules.n_rows, 0, MAX_ROWS), "the rules' votes")
    weights = rules.weight, rules.right_weight, rules.class_weight
    require([within(array, 0, 2 * LARGEST) for array in weights], "the rules' weights")
    require(rules.weight > 0, "the rules' weights")
