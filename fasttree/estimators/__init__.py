"""The public classes: parameters in, a fitted model out."""
