"""What hangs on the moments of a bee's loop."""
