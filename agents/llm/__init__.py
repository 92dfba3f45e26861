"""Chat models behind one small interface, `models.Models`.

`models`, `settings`, `providers` and `prices` are cheap to import. The other modules import
pydantic-ai, so `Models` loads them on first use.
"""
