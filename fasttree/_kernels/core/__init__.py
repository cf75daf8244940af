"""What every kernel shares: cells, memory, routing, and passes over a tree."""
