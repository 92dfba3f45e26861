"""The interactive terminal interface of `hive chat`. `app.py` is the entry point."""
