"""The frontier, and the columns that follow it from level to level."""
