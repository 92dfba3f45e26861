"""What a brain can call."""
