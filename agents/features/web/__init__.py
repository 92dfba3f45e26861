"""The `fetch` and `browser` tools, and the prompt-injection filter for untrusted results."""
