"""Exact decision trees: ID3, C4.5, C5.0, CART and oblique trees."""

from fasttree.data.files.read import read_table
from fasttree.estimators.c45 import C45Classifier
from fasttree.estimators.c50 import C50Classifier
from fasttree.estimators.cart import CARTClassifier, CARTRegressor
from fasttree.estimators.functions import entropy, gini, prepare, rank_columns
from fasttree.estimators.id3 import ID3Classifier
from fasttree.estimators.loading import load

__version__ = "0.1.0"
__all__ = [
    "C45Classifier",
    "C50Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "ID3Classifier",
    "entropy",
    "gini",
    "load",
    "prepare",
    "rank_columns",
    "read_table",
]
