"""Exact decision trees: ID3, C4.5, C5.0, CART and oblique trees."""
