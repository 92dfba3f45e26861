"""Private copies of the user's checkout, in which bees work."""
