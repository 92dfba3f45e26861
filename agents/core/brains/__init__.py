"""What maps a transcript to the next message and tool calls."""
