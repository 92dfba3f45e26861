"""The judges' implementations. Each has a `build` function, and is imported only when used."""
