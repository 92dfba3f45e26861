"""Optional features. Each declares what it adds in its `feature.py`, and imports no other."""
