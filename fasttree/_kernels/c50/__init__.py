"""C5.0's groups of categories and its rule sets."""
