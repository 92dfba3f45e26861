"""Runs `hive` in a real pseudo-terminal, and reads its screen through an emulator."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pyte

from hive.cli.chat.questions import MIN_READ_SECONDS

ENTER, ESCAPE, TAB, UP = "\r", "\x1b", "\t", "\x1b[A"
CTRL_C, CTRL_D = "\x03", "\x04"

_BRACKETED_PASTE = 2004 << 5
"""As pyte names that private mode."""


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class _Screen(pyte.Screen):
    """Keeps the lines that scroll off the top."""

    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrollback = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.line(0))
        super().index()

    def line(self, row):
        return "".join(self.buffer[row][x].data for x in range(self.columns)).rstrip()


class Terminal:
    def __init__(self, hive, *arguments, columns=80, rows=24):
        self._master, self._slave = os.openpty()
        fcntl.ioctl(self._slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self._modes = termios.tcgetattr(self._slave)
        self._screen = _Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self.received = b""
        hive.environ |= {"TERM": "xterm-256color", "COLUMNS": "", "LINES": ""}
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self._slave)
        self.process = hive.start(*arguments, **ends, start_new_session=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
        os.close(self._master)
        os.close(self._slave)
        print(self.text, file=sys.stderr)

    @property
    def rows(self):
        return [self._screen.line(row) for row in range(self._screen.lines)]

    @property
    def text(self):
        """The scrollback and the screen."""
        return "\n".join(self._screen.scrollback + self.rows).rstrip()

    @property
    def words(self):
        """The same, however its lines were wrapped."""
        return " ".join(self.text.split())

    def type(self, *keys):
        os.write(self._master, "".join(keys).encode())

    def send(self, line):
        self.type(line, ENTER)

    def answer(self, question, line):
        """Answer as a person does, who first reads the question."""
        self.expect(question)
        time.sleep(MIN_READ_SECONDS + 0.2)
        self.send(line)

    def expect(self, words, times=1):
        self.wait_for(lambda: self.words.count(words) >= times, words)

    def expect_rest(self):
        """Wait until the place for typing is there, and nothing is under way."""
        self.wait_for(lambda: "context" in self.words and "Esc stops" not in self.words, "rest")

    def wait_for(self, condition, what, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            has_ended = self.process.poll() is not None
            has_read = self._read()
            assert has_read or not has_ended or condition(), f"hive ended before {what!r}"
            assert time.monotonic() < deadline, f"{what!r} never came"

    def exit_code(self):
        """Wait for the end, and check that the terminal is as it was."""
        self.wait_for(lambda: self.process.poll() is not None, "the end")
        self._read()
        assert termios.tcgetattr(self._slave) == self._modes
        assert not self._screen.cursor.hidden
        assert _BRACKETED_PASTE not in self._screen.mode
        assert pyte.modes.DECAWM in self._screen.mode
        return self.process.returncode

    def _read(self):
        """Read up to a pause, so that no half-drawn screen is looked at."""
        before = len(self.received)
        while select.select([self._master], [], [], 0.02)[0]:
            self.received += (data := os.read(self._master, 65536))
            self._stream.feed(data)
        return len(self.received) > before
