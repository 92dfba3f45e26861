"""What workers changed: a patch is a pair of git trees, `start` and `end`."""
