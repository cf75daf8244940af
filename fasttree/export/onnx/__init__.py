"""A model as an ONNX graph that gives `predict` and `predict_proba`."""

from __future__ import annotations

import json

import numpy as np

try:
    import onnx
except ImportError:
    raise ValueError("To write ONNX, run pip install 'fasttree[onnx]'.") from None

from fasttree.export.onnx.graph import Graph, check_size, declare
from fasttree.export.onnx.inputs import MATRIX, Inputs
from fasttree.export.onnx.trees import TreeEnds
from fasttree.export.onnx.votes import count_votes
from fasttree.model.labels import CLASS_TIE_TOLERANCE
from fasttree.model.model import Model
from fasttree.model.voting import predictor_for

PREDICTION, PROBABILITIES = "prediction", "probabilities"
_OPERATOR_SETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8  # the oldest that have all that is needed


def to_onnx(model: Model) -> onnx.ModelProto:
    names = model.schema.names or (MATRIX,)
    # Several targets' labels may differ in type, so each has its own outputs.
    suffixes = [f"_{name}" for name in model.target_names if model.is_classifier] or [""]
    kinds = [PREDICTION, *[PROBABILITIES] * model.is_classifier]
    for name in ("", *(kind + suffix for kind in kinds for suffix in suffixes)):
        if name in names:
            why = "is an output's name" if name else "means no input"
            raise ValueError(f"A column is named {name!r}, which in ONNX {why}. Rename it, and fit again.")
    graph = Graph(names)
    splits = [rules.conditions for rules in model.rule_sets]
    splits += [each for member in model.trees for each in (member.tree.splits, member.tree.surrogates)]
    inputs = Inputs(graph, model.schema, predictor_for(model).used_columns, splits)
    ends = None if model.is_vote else TreeEnds(graph, inputs, model.trees[0].tree)
    outputs, metadata = [], {}
    if ends is not None and not model.is_classifier:
        tree = model.trees[0].tree
        by_node, shape = tree.value.reshape(tree.n_nodes, -1), tree.value.shape[1:]
        graph.op("Reshape", ends.mix(by_node.__getitem__, by_node.shape[1]), [-1, *shape], name=PREDICTION)
        outputs = [declare(PREDICTION, np.float64, ["N", *shape])]
    for suffix, each in zip(suffixes, model.trees[0].by_target if model.targets else [model], strict=False):
        if each.classes is not None:
            labels = _as_labels(each.classes)
            answers, probabilities = _classify(graph, inputs, each, ends)
            graph.op("Gather", labels, answers, name=PREDICTION + suffix)
            graph.op("Identity", probabilities, name=PROBABILITIES + suffix)
            outputs += [
                declare(PREDICTION + suffix, labels.dtype, ["N"]),
                declare(PROBABILITIES + suffix, np.float64, ["N", len(labels)]),
            ]
            metadata["classes" + suffix] = json.dumps(labels.tolist(), ensure_ascii=False)

    check_size(
        sum(node.ByteSize() for node in graph.nodes) + sum(each.ByteSize() for each in graph.constants)
    )
    proto = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "fasttree", inputs.declarations, outputs, graph.constants),
        opset_imports=[onnx.helper.make_opsetid(*item) for item in _OPERATOR_SETS.items()],
        ir_version=_IR_VERSION,
        producer_name="fasttree",
    )
    onnx.helper.set_model_props(proto, metadata)
    return proto


def _as_labels(classes: np.ndarray) -> np.ndarray:
    """Numbers and truth values as they are, and anything else as text."""
    if classes.dtype == object and all(isinstance(label, int | float) for label in classes):
        plain = np.array(classes.tolist())
        classes = plain if plain.tolist() == classes.tolist() else classes
    if classes.dtype.kind in "biuf":
        return classes
    return np.array([label.decode() if isinstance(label, bytes) else str(label) for label in classes], object)


def _classify(graph: Graph, inputs: Inputs, model: Model, ends: TreeEnds | None) -> tuple[str, str]:
    """Each row's class, as an index, and its probabilities. The choice is that of `Meaning.decide`."""
    if ends is None:
        merits, probabilities = count_votes(graph, inputs, model)
    else:
        tree = model.trees[0].tree
        merits = probabilities = ends.mix(tree.class_shares, tree.n_classes)
        if not ends.divides_rows:
            return ends.look_up(model.trees[0].labels), probabilities
        if model.costs is not None:
            merits = graph.op("MatMul", probabilities, -model.costs.astype(np.float64))
    if model.threshold is not None and model.positive is not None:
        is_negative = graph.op(
            "Less", graph.take(probabilities, model.positive, axis=1), model.least_positive
        )
        return graph.op("Where", is_negative, 1 - model.positive, model.positive), probabilities
    margin = graph.op("Mul", graph.op("ReduceMax", graph.op("Abs", merits), axes=[1]), CLASS_TIE_TOLERANCE)
    floor = graph.op("Sub", graph.op("ReduceMax", merits, axes=[1]), margin)
    falls_short = graph.cast(graph.op("Less", merits, floor), np.int32)
    return graph.op("ArgMin", falls_short, axis=1, keepdims=0), probabilities
