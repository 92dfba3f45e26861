"""Everything that one agent needs: its loop, tools, hooks, model client and workspace.

Start at `core/loop.py`. `bee.py` runs that loop for a bee, and `registry.py` lists the features
that add tools and hooks to it.
"""
