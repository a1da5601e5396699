"""Measuring on every machine of a Dask cluster. `docs/cluster.md` gives the rules."""
