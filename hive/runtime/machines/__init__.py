"""Runs workspaces on other machines, through Temporal. Only `--temporal` and `hive join` load it.

The *driver* is the process that runs the session. Its side is `dispatch.py`, which chooses where
an effect runs, `experiments.py`, `pool.py` and `remote.py`. A machine's side is `worker.py`,
`server.py` and `guest.py`. Both use `messages.py` and `wire.py`.
"""

from importlib.util import find_spec

from store.errors import InputError

if not (find_spec("temporalio") and find_spec("cryptography")):
    raise InputError("This needs Temporal's SDK. Run `pip install 'hive-swarm[temporal]'`.")
