"""One column's best split of one node."""
