"""What each command does, shared by the command line, the Python API and the inspector."""
