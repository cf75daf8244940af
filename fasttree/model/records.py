"""A model as JSON's lists and objects, and back. docs/backend.md describes them."""

from __future__ import annotations

from typing import Any

from fasttree.data.schema import NUMBER, ColumnType, Kind, Schema
from fasttree.model.json_values import (
    decode_array,
    decode_number,
    decode_typed,
    encode_array,
    encode_number,
    encode_typed,
)
from fasttree.model.model import TreeModel
from fasttree.model.splits import Splits
from fasttree.model.tree import Tree
from fasttree.model.validation import SPLIT_ARRAYS, TREE_ARRAYS, require, validated


def encode_model(model: TreeModel) -> dict[str, Any]:
    return encode_meaning(model) | {"tree": encode_tree(model.tree)}


def decode_model(record: Any) -> TreeModel:
    schema, classes, costs, target_name = decode_meaning(record)
    tree = decode_tree(record["tree"], 0 if classes is None else len(classes))
    return validated(TreeModel(tree, schema, classes, costs, target_name))


def encode_meaning(model: Any) -> dict[str, Any]:
    """What any kind of model has beside its arrays."""
    return {
        "columns": encode_schema(model.schema),
        "target_name": model.target_name,
        "classes": None if model.classes is None else encode_typed(model.classes),
        "costs": None if model.costs is None else encode_array(model.costs.ravel()),
    }


def decode_meaning(record: Any) -> tuple[Schema, Any, Any, Any]:
    """The schema, classes, costs and target's name."""
    classes = None if record["classes"] is None else decode_typed(record["classes"], "classes")
    n_classes = 0 if classes is None else len(classes)
    costs = None
    if record["costs"] is not None:
        costs = decode_array(record["costs"], "float64", "costs").reshape(n_classes, n_classes)
    return decode_schema(record["columns"]), classes, costs, record["target_name"]


def encode_tree(tree: Tree) -> dict[str, Any]:
    return encode_arrays(tree, TREE_ARRAYS) | {
        "splits": encode_arrays(tree.splits, SPLIT_ARRAYS),
        "surrogates": encode_arrays(tree.surrogates, SPLIT_ARRAYS),
    }


def decode_tree(record: Any, n_classes: int) -> Tree:
    return Tree(
        splits=Splits(**decode_arrays(record["splits"], SPLIT_ARRAYS)),
        surrogates=Splits(**decode_arrays(record["surrogates"], SPLIT_ARRAYS)),
        n_classes=n_classes,
        **decode_arrays(record, TREE_ARRAYS),
    )


def encode_schema(schema: Schema) -> dict[str, Any]:
    return {"names": schema.names, "types": list(map(_encode_type, schema.types))}


def decode_schema(record: Any) -> Schema:
    names, types = record["names"], record["types"]
    require(isinstance(types, list) and isinstance(names, list | None), "the columns")
    return Schema(tuple(map(_decode_type, types)), None if names is None else tuple(names))


def _encode_type(column_type: ColumnType) -> str | dict[str, Any]:
    if column_type.kind == Kind.NUMBER:
        return "number"
    record: dict[str, Any] = {"kind": column_type.kind.name.lower()}
    if column_type.unit:
        record["unit"] = column_type.unit
    if column_type.categories and isinstance(column_type.categories[0], str):
        record["texts"] = column_type.categories
    elif column_type.categories:
        record["numbers"] = list(map(encode_number, column_type.categories))
    return record


def _decode_type(record: Any) -> ColumnType:
    if record == "number":
        return NUMBER
    categories = record.get("texts", []) + list(map(decode_number, record.get("numbers", [])))
    return ColumnType(Kind[record["kind"].upper()], tuple(categories), record.get("unit", ""))


def encode_arrays(owner: Any, dtypes: dict[str, str]) -> dict[str, Any]:
    return {name: encode_array(getattr(owner, name)) for name in dtypes}


def decode_arrays(record: Any, dtypes: dict[str, str]) -> dict[str, Any]:
    return {name: decode_array(record[name], dtype, name) for name, dtype in dtypes.items()}
