"""The fitted tree as flat arrays, prediction, and the saved format."""
