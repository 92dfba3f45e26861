"""A debugger for bees, over the Debug Adapter Protocol."""
