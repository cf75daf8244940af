"""The search for weighted sums of columns."""
