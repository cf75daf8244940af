"""scikit-learn's decision trees, fitted by fasttree's engine. Importing this imports scikit-learn."""

from wrapt import register_post_import_hook

from fasttree.sklearn.converters import register_converters
from fasttree.sklearn.inspection import partial_dependence
from fasttree.sklearn.trees import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor", "partial_dependence"]

register_post_import_hook(register_converters, "skl2onnx")
