"""`search="lookahead"`: the small tree of least training loss, as far as a bounded search can find it."""
