"""The one growth loop, and the shards that it drives."""
