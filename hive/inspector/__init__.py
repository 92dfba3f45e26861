"""The web inspector: a server on loopback, its page, and the page as one file."""
