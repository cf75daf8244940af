"""C5.0: its tree, and the winnowing, rule sets and boosting that are built on it."""
