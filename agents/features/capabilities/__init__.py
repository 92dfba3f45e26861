"""Skills, rules and capabilities: much is installed, and a bee is shown little of it."""
