"""Compiled loops over rows. They run without the GIL."""
