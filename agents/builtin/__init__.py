"""The tools, hooks and checks that every installation has."""
