"""Zarr and OME-Zarr, through the zarr package."""
