"""Reading and writing files, and the formats that Python packages decode."""
