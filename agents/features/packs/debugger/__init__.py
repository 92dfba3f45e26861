"""A debugger for bees, over the Debug Adapter Protocol.

A program under the debugger does not survive a resume or a fork.
"""
