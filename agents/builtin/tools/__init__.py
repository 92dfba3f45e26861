"""The built-in tools. The model reads the docstrings of the tool classes and their arguments."""
