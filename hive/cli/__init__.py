"""The command line. `main.py` lists the commands, and imports only the one that is run."""
