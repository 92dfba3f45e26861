"""The evidence gate. Code collects a patch and checks it; its worker's words count for nothing."""
