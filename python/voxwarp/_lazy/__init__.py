"""The operations on Dask arrays."""
