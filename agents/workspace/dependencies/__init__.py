"""Makes the checkout's installed dependencies usable in a workspace, without reinstalling."""
