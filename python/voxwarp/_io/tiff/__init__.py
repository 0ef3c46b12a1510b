"""Microscopes' TIFF dialects, through tifffile."""
