"""skl2onnx finds a converter by a model's exact class, so it has to be told about subclasses."""

from __future__ import annotations

from types import ModuleType

from fasttree.sklearn.trees import DecisionTreeClassifier, DecisionTreeRegressor


def register_converters(skl2onnx: ModuleType) -> None:
    """Wherever skl2onnx lists one of scikit-learn's two classes, list ours beside it."""
    from skl2onnx._parse import sklearn_parsers_map
    from skl2onnx._supported_operators import sklearn_operator_name_map

    for subclass in DecisionTreeClassifier, DecisionTreeRegressor:
        for by_class in sklearn_operator_name_map, sklearn_parsers_map:
            if (parent := subclass.__bases__[0]) in by_class:
                by_class[subclass] = by_class[parent]
