"""The providers' APIs as the scripted servers speak them: what each refuses, and how it streams."""
