"""The types that decision points and judges are built from."""
