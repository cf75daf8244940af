"""What a split gains: one file for each criterion."""
