"""The client for language models. The rest of hive calls them through `models.Models`.

`models`, `settings`, `providers`, `endpoints` and `prices` are cheap to import. The other modules
import pydantic-ai, so `Models` loads them on first use.
"""
