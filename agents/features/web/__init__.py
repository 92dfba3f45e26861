"""The web: the fetch and browser tools, and the screen for any stranger's text."""
