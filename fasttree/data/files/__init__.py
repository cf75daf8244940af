"""Files in, Arrow tables out. Arrow splits and converts; the layout and each column's kind are ours."""
