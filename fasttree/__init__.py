"""Exact decision trees: ID3, C4.5, C5.0, CART and oblique trees."""

from fasttree.data.files.read import read_table

__version__ = "0.1.0"
__all__ = ["read_table"]
