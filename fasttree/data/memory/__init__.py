"""Arrays and frames in, typed columns out."""
