"""Self-organizing maps and feature-weighted clustering for symbolic data."""
