"""Independent answers to test against, and the tables and trees that several tests share."""
