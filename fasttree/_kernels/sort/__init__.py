"""Presorting and coding columns."""
