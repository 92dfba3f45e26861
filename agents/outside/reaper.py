"""A script that runs an agent that has no sandbox, and kills what is left when it or hive ends.

On Linux it adopts orphans, so it also finds a daemon that has cleared its environment. Unlike a
command's supervisor, it leaves the agent its standard input and output, and lets nothing live on.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def run_and_reap(command: list[str]) -> int:
    hive = os.getppid()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The agent gets its own, and this outlasts it.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        agent = subprocess.Popen(command, process_group=0)
    except OSError as error:
        sys.exit(str(error))
    os.close(0)
    os.close(1)
    while agent.returncode is None and os.getppid() == hive:
        with suppress(subprocess.TimeoutExpired):
            agent.wait(1)
    with suppress(OSError):
        os.killpg(agent.pid, signal.SIGKILL)
    with suppress(OSError):  # No child is left, or this is not Linux.
        while True:
            for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
                os.kill(int(child), signal.SIGKILL)
            os.wait()
    code = agent.returncode or 0
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(run_and_reap(sys.argv[1:]))
