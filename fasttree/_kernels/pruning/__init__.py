"""Passes that choose a subtree."""
