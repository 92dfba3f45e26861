"""The tools that only probes use."""
