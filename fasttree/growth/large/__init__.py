"""Nodes too large for the cache: searched through bins, and then finished as independent subtrees."""
