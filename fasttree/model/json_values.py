"""Arrays in strict JSON. A number that JSON lacks, or that its readers would round, is written as text."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fasttree.data.memory.vectors import EXACT_IN_FLOAT
from fasttree.model.validation import TIME_TYPES, require

Record = dict[str, Any]  # a JSON object; one from a file has whatever shape, until it is checked
_MAX_LABEL_CHARACTERS = 100_000_000  # NumPy pads every label to the longest
_NUMBER_TYPES = ["bool", "float16", "float32", "float64"]
_NUMBER_TYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def encode_number(number: float) -> float | str:
    if isinstance(number, int):
        return number if abs(number) <= EXACT_IN_FLOAT else str(number)
    return number if math.isfinite(number) else str(number)


def decode_number(item: float | str) -> float:
    if isinstance(item, str):
        return float(item) if item in ("inf", "-inf", "nan") else int(item)
    require(isinstance(item, int | float), "some numbers")
    return item


def encode_array(array: np.ndarray) -> list[float | str]:
    items = array.tolist()
    safe = np.isfinite(array) if array.dtype.kind == "f" else np.abs(array, dtype=float) < EXACT_IN_FLOAT
    for place in np.flatnonzero(~safe).tolist():
        items[place] = encode_number(items[place])
    return items


def decode_array(items: list[float | str], dtype: str, name: str) -> np.ndarray:
    require(isinstance(items, list), f"the items of {name}")
    types = set(map(type, items))
    if str in types:
        items = [decode_number(item) if type(item) is str else item for item in items]
        types = set(map(type, items))
    allowed: set[type] = {bool} if dtype == "bool" else {int, float} if dtype.startswith("float") else {int}
    require(types <= allowed, f"the items of {name}")
    with np.errstate(over="raise"):
        return np.array(items, dtype)


def encode_typed(array: np.ndarray) -> Record:
    """An array of numbers, text or times, with its type."""
    if array.dtype.kind in "USO":
        texts = [item.decode("latin-1") if isinstance(item, bytes) else item for item in array.tolist()]
        return {"type": {"U": "str", "S": "bytes", "O": "object"}[array.dtype.kind], "values": texts}
    numbers = array.astype(np.int64) if array.dtype.kind in "mM" else array
    return {"type": array.dtype.name, "values": encode_array(numbers)}


def decode_typed(record: Record, name: str) -> np.ndarray:
    dtype, items = record["type"], record["values"]
    if dtype in TIME_TYPES:
        return decode_array(items, "int64", name).view(dtype)
    if dtype in _NUMBER_TYPES:
        return decode_array(items, dtype, name)
    require(dtype in ("str", "bytes", "object") and isinstance(items, list), f"the items of {name}")
    require(all(isinstance(item, str) for item in items), f"the items of {name}")
    if len(items) * max(map(len, items), default=0) > _MAX_LABEL_CHARACTERS:
        dtype = "object"
    return np.array([item.encode("latin-1") for item in items] if dtype == "bytes" else items, dtype)
