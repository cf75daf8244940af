"""The choices that make each algorithm."""
