"""A program on a real terminal."""

import contextlib
import os
import pty
import select

from .sandbox import wait_for


class Terminal:
    def __init__(self, box, *command):
        self.text, self._read_up_to = "", 0
        self.id, self._master = pty.fork()
        if self.id == 0:
            os.chdir(box.root)
            os.execve(command[0], list(map(str, command)), box.env | {"TERM": "xterm"})

    def _read(self):
        with contextlib.suppress(OSError):  # the program has closed it
            while select.select([self._master], [], [], 0)[0] and (data := os.read(self._master, 65536)):
                self.text += data.decode(errors="replace")

    def expect(self, words):
        wait_for(lambda: self._read() or words in self.text[self._read_up_to :], repr(words))
        self._read_up_to = self.text.index(words, self._read_up_to) + len(words)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        """Returns the exit code."""

        def ended():
            self._read()
            process, status = os.waitpid(self.id, os.WNOHANG)
            return process and [os.waitstatus_to_exitcode(status)]

        (code,) = wait_for(ended, "the program's end")
        self._read()
        os.close(self._master)
        return code
