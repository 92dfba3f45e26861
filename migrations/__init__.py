"""Alembic revisions of the store, installed as `hive.migrations`."""
