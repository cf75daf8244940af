"""A model as JSON's lists and objects, and back. docs/backend.md describes them."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import numpy as np

from fasttree.data.schema import NUMBER, ColumnType, Kind, Schema
from fasttree.model.json_values import (
    Record,
    decode_array,
    decode_number,
    decode_typed,
    encode_array,
    encode_number,
    encode_typed,
)
from fasttree.model.meaning import Meaning, TargetMeaning
from fasttree.model.model import Model, TreeModel
from fasttree.model.rule_set import RULE_ARRAYS, RuleSet
from fasttree.model.splits import SPLIT_ARRAYS, Splits
from fasttree.model.tree import TREE_ARRAYS, Tree
from fasttree.model.validation import require, validated
from fasttree.model.voting import VotingModel

_PLAIN_FIELDS = ("target_name", "criterion", "positive", "threshold")


def encode_model(model: Model) -> Record:
    trees = [encode_tree(member.tree) for member in model.trees]
    if model.targets:
        return encode_meaning(model) | {"tree": trees[0], "targets": list(map(_encode_target, model.targets))}
    if not model.is_vote:
        return encode_meaning(model) | {"tree": trees[0]}
    return encode_meaning(model) | {"trees": trees, "rule_sets": list(map(_encode_rules, model.rule_sets))}


def decode_model(record: Record) -> Model:
    meaning = decode_meaning(record)
    n_classes = 0 if meaning["classes"] is None else len(meaning["classes"])
    if "targets" in record:
        return validated(_decode_joint(record, meaning))
    if "tree" in record:
        return validated(TreeModel(decode_tree(record["tree"], n_classes), **meaning))
    trees = [decode_tree(tree, n_classes) for tree in record["trees"]]
    return validated(VotingModel((*trees, *map(_decode_rules, record["rule_sets"])), **meaning))


def _encode_target(target: TargetMeaning) -> Record:
    return target._asdict() | {"classes": None if target.classes is None else encode_typed(target.classes)}


def _decode_joint(record: Record, meaning: Record) -> TreeModel:
    targets = tuple(
        TargetMeaning(each["target_name"], _decode_classes(each), each["positive"])
        for each in record["targets"]
    )
    sizes = tuple(0 if each.classes is None else len(each.classes) for each in targets)
    tree = decode_tree(record["tree"], sum(sizes))
    tree = replace(
        tree,
        value=tree.value if tree.n_classes else tree.value.reshape(-1, len(sizes)),
        classes_by_target=sizes,
        impurities=decode_array(record["tree"]["impurities"], "float64", "impurities").reshape(
            -1, len(sizes)
        ),
    )
    return TreeModel(tree, **meaning, targets=targets)


def _decode_classes(record: Record) -> np.ndarray | None:
    return None if record["classes"] is None else decode_typed(record["classes"], "classes")


def encode_meaning(model: Meaning) -> Record:
    return {name: getattr(model, name) for name in _PLAIN_FIELDS} | {
        "columns": encode_schema(model.schema),
        "classes": None if model.classes is None else encode_typed(model.classes),
        "costs": _encode_optional(model.costs),
        "class_factors": _encode_optional(model.class_factors),
    }


def decode_meaning(record: Record) -> Record:
    """The fields of a `Meaning`."""
    classes = _decode_classes(record)
    n_classes, costs = 0 if classes is None else len(classes), _decode_optional(record, "costs", "float64")
    return {name: record[name] for name in _PLAIN_FIELDS} | {
        "schema": decode_schema(record["columns"]),
        "classes": classes,
        "costs": None if costs is None else costs.reshape(n_classes, n_classes),
        "class_factors": _decode_optional(record, "class_factors", "float64"),
    }


def encode_tree(tree: Tree) -> Record:
    record = encode_arrays(tree, TREE_ARRAYS) | {
        "splits": encode_arrays(tree.splits, SPLIT_ARRAYS),
        "surrogates": encode_arrays(tree.surrogates, SPLIT_ARRAYS),
        "smoothing": tree.smoothing,
        "directions": _encode_optional(tree.directions),
    }
    return record if tree.impurities is None else record | {"impurities": _encode_optional(tree.impurities)}


def decode_tree(record: Record, n_classes: int) -> Tree:
    return Tree(
        splits=Splits(**decode_arrays(record["splits"], SPLIT_ARRAYS)),
        surrogates=Splits(**decode_arrays(record["surrogates"], SPLIT_ARRAYS)),
        n_classes=n_classes,
        smoothing=record["smoothing"],
        directions=_decode_optional(record, "directions", "int8"),
        **decode_arrays(record, TREE_ARRAYS),  # type: ignore[arg-type]
    )


def _encode_rules(rules: RuleSet) -> Record:
    return encode_arrays(rules, RULE_ARRAYS) | {
        "conditions": encode_arrays(rules.conditions, SPLIT_ARRAYS),
        "default": rules.default,
    }


def _decode_rules(record: Record) -> RuleSet:
    return RuleSet(
        conditions=Splits(**decode_arrays(record["conditions"], SPLIT_ARRAYS)),
        default=record["default"],
        **decode_arrays(record, RULE_ARRAYS),
    )


def _encode_optional(array: np.ndarray | None) -> list[float | str] | None:
    return None if array is None else encode_array(array.ravel())


def _decode_optional(record: Record, name: str, dtype: str) -> np.ndarray | None:
    return None if record[name] is None else decode_array(record[name], dtype, name)


def encode_schema(schema: Schema) -> Record:
    record = {"names": schema.names, "types": list(map(_encode_type, schema.types))}
    return record if schema.numbering is None else {**record, "numbering": schema.numbering}


def decode_schema(record: Record) -> Schema:
    names, types = record["names"], record["types"]
    require(isinstance(types, list) and isinstance(names, list | None), "the columns")
    numbering = tuple(record["numbering"]) if "numbering" in record else None
    return Schema(tuple(map(_decode_type, types)), None if names is None else tuple(names), numbering)


def _encode_type(column_type: ColumnType) -> str | Record:
    if column_type.kind == Kind.NUMBER:
        return "number"
    record: Record = {"kind": column_type.kind.name.lower()}
    if column_type.unit:
        record["unit"] = column_type.unit
    if column_type.categories and isinstance(column_type.categories[0], str):
        record["texts"] = column_type.categories
    elif column_type.categories:
        record["numbers"] = list(map(encode_number, cast("tuple[float, ...]", column_type.categories)))
    return record


def _decode_type(record: str | Record) -> ColumnType:
    if isinstance(record, str):
        require(record == "number", "the columns' kinds")
        return NUMBER
    categories = record.get("texts", []) + list(map(decode_number, record.get("numbers", [])))
    return ColumnType(Kind[record["kind"].upper()], tuple(categories), record.get("unit", ""))


def encode_arrays(owner: Tree | Splits | RuleSet, dtypes: dict[str, str]) -> Record:
    return {name: encode_array(getattr(owner, name).ravel()) for name in dtypes}


def decode_arrays(record: Record, dtypes: dict[str, str]) -> dict[str, np.ndarray]:
    return {name: decode_array(record[name], dtype, name) for name, dtype in dtypes.items()}
