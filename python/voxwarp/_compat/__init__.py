"""What the drop-ins need of their originals' rules."""
