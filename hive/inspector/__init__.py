"""The web inspector: a server on loopback, its page, and a single-file export of the page.

The page in `static/` is plain ES modules with no build step. The server lays out the graph of
findings and parses Markdown for it.
"""
