"""The actors that coordinate the bees: the queen and the board manager. Start at `actors.py`."""
