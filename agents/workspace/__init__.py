"""Workspaces: the private copies of the user's checkout in which bees work.

Start at `workspace.py` for one bee's workspace, and at `workspaces.py` for a session's.
"""
