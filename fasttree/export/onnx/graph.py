"""An ONNX graph, written one operator at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

MOST_BYTES = 2**31 - 2**20
_ML_OPERATORS = ("LabelEncoder", "TreeEnsembleRegressor")
Operand = str | np.ndarray | np.generic | int | float | list[int]  # a tensor's name, or a constant


def check_size(n_bytes: int) -> None:
    if n_bytes > MOST_BYTES:
        raise ValueError("An ONNX file holds at most 2 GiB, and this model needs more. Prune it first.")


def declare(name: str, dtype: type | np.dtype, shape: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


class Graph:
    """Tensors are passed about by name. Those that it makes up cannot clash with the `taken` ones."""

    def __init__(self, taken: Iterable[str]) -> None:
        prefix = "_" * (1 + max((len(name) - len(name.lstrip("_")) for name in taken), default=0))
        self._names = (f"{prefix}{number}" for number in itertools.count())
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def new_name(self) -> str:
        return next(self._names)

    def op(self, kind: str, *operands: Operand, name: str = "", **attributes: Any) -> str:
        inputs, name = list(map(self._name_of, operands)), name or self.new_name()
        domain = "ai.onnx.ml" if kind in _ML_OPERATORS else None
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = (
                    numpy_helper.from_array(value) if key.endswith("_tensor") else value.tolist()
                )
        self.nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def cast(self, tensor: str, dtype: type) -> str:
        return self.op("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, table: Operand, indices: Operand, axis: int = 0) -> str:
        return self.op("Gather", table, indices, axis=axis)

    def length(self, tensor: str) -> str:
        """Of the first axis, as a scalar."""
        return self.take(self.op("Shape", tensor), 0)

    def full(self, length: str, value: float | np.ndarray) -> str:
        """`value`, a scalar or a vector, repeated along a new first axis."""
        shape = self.op("Unsqueeze", length, [0])
        if np.ndim(value):
            shape = self.op("Concat", shape, list(np.shape(value)), axis=0)
        return self.op("Expand", value, shape)

    def begin_loop(self) -> list[onnx.NodeProto]:
        """The operators from here to `end_loop` are the body. Returns those before, to be handed to it."""
        outer, self.nodes = self.nodes, []
        return outer

    def end_loop(
        self, outer: list[onnx.NodeProto], goes_on: str, vectors: Sequence[tuple[str, str, str, type]]
    ) -> list[str]:
        """Each vector is its first value, its names in the body before and after a round, and its type."""
        inputs = [declare(self.new_name(), np.int64, []), declare(self.new_name(), bool, [])]
        inputs += [declare(before, dtype, [None]) for _, before, _, dtype in vectors]
        outputs = [
            declare(goes_on, bool, []),
            *(declare(after, dtype, [None]) for *_, after, dtype in vectors),
        ]
        body = helper.make_graph(self.nodes, self.new_name(), inputs, outputs)
        self.nodes, last = outer, [self.new_name() for _ in vectors]
        firsts = [first for first, *_ in vectors]
        self.nodes.append(helper.make_node("Loop", ["", self._name_of(np.True_), *firsts], last, body=body))
        return last

    def _name_of(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        check_size(array.nbytes)
        self.constants.append(numpy_helper.from_array(array, self.new_name()))
        return self.constants[-1].name
