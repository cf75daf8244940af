"""Shards on Dask workers. Only this package imports Dask."""
