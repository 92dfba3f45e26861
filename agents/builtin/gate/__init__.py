"""The gate: code collects a worker's patch and tests it. What the worker claims is ignored."""
