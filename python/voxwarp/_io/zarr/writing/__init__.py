"""Writing an OME-Zarr store, and replacing one safely."""
