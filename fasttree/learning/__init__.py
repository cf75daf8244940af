"""The choices that make each algorithm."""

from fasttree.learning.learner import learn

__all__ = ["learn"]
