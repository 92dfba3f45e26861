"""Git plumbing: the user's checkout, hive's archive of checkpoints, and the trees in both."""
