"""What a column is, for files, frames and partitions alike."""
