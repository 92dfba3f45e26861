"""The judges themselves. Each module is imported only when a cascade names it."""
