class ServerError(Exception):
    """A language server gave no answer. The message reads on from its name."""
