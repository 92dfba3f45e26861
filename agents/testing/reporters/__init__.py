"""Code that runs inside the user's test process, to report results and to set the clock.

The files are copied beside the scratch workspace. They use only the standard library of Python 3.6
or Node 12. Each appends JSON lines to the file in `TRIAGE_REPORT`, which `runners/events.py` reads.
The first process that runs tests takes that variable, so tests that start a runner add nothing.
"""
