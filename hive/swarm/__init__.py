"""The actors around the bees: the queen and the keeper of the board."""
