"""A script that runs commands one by one, and after each waits until its descendants have exited.

On Linux it is a subreaper: it adopts orphaned descendants, so all of them can be found from here,
even if they changed their session and environment. A command waits for it to start, so it imports
as little as possible: `signal`, `socket` and `contextlib` would double its time.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket
import ctypes
import marshal
import os
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_IGNORED = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_PIPE_BYTES = 5 * ctypes.sizeof(ctypes.c_int)


def serve(hive: _socket.socket) -> None:
    """Run a command for each message, which brings its pipes, and answer when nothing is left."""
    for number in _IGNORED:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        while attached := hive.recvmsg(1, _socket.CMSG_SPACE(_PIPE_BYTES))[1]:
            pipes = memoryview(attached[0][2]).cast("i")
            for descriptor in pipes:
                os.set_inheritable(descriptor, False)
            _supervise(*pipes)
            hive.send(b".")
    except ConnectionError:  # hive has no more use for this process, or was killed.
        pass


def _supervise(
    request: int, reports: int, output: int, output_writer: int, stdin: int = -1
) -> None:
    """Run a command, and write its exit code to the pipe `reports`.

    `request` gives the marshalled folder, arguments and variables. hive closes it when it stops
    reading the pipe `output`, which this process then drains. Only the shell of `standby.py` has a
    `stdin`, and its standard error is /dev/null.
    """
    with open(request, "rb") as asked:
        folder, arguments, environ = marshal.load(asked)
        try:
            command = _start(folder, arguments, environ, output_writer, stdin)
        except OSError as error:
            os.write(output_writer, os.fsencode(f"{error}\n"))
            raise
        os.chdir("/")  # While it is idle, it must not keep the workspace in use.
        os.close(output_writer)
        if stdin >= 0:
            os.close(stdin)
        while (ended := os.wait())[0] != command:
            pass
        try:  # noqa: SIM105
            os.write(reports, b"%d" % os.waitstatus_to_exitcode(ended[1]))
        except BrokenPipeError:  # hive gave up on the command, or was killed.
            pass
        os.close(reports)
        asked.read()
    # A background process would die of SIGPIPE if nobody read what it prints.
    while os.read(output, 1 << 16):
        pass
    os.close(output)
    _wait_for_descendants(command)


def _start(
    folder: bytes, arguments: list[bytes], environ: dict[bytes, bytes], output: int, stdin: int
) -> int:
    os.chdir(folder)
    streams = {1: output, 2: output} if stdin < 0 else {0: stdin, 1: output}
    return os.posix_spawn(
        arguments[0],
        arguments,
        environ,
        file_actions=[
            (os.POSIX_SPAWN_DUP2, streams[number], number)
            if number in streams
            else (os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDONLY, 0)
            for number in range(3)
        ],
        setpgroup=0,
        setsigdef=(*_IGNORED, signal.SIGPIPE, signal.SIGXFSZ),
    )


def _wait_for_descendants(group: int) -> None:
    try:
        while sys.platform == "linux":
            os.wait()
        while True:
            os.killpg(group, 0)
            time.sleep(0.2)
    except OSError:  # No descendant is left.
        return


if __name__ == "__main__":
    serve(_socket.socket(fileno=0))
    os._exit(0)  # There is nothing to clean up.
