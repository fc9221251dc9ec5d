"""Shows a module's progress file while the module runs."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable

from ansible.errors import AnsibleError
from ansible.utils.display import Display


class Follower(threading.Thread):
    """Prints new lines until the block ends. It also notices when ansible-playbook is gone."""

    def __init__(self, read_from: Callable[[int], bytes], interval: float, label: str, abandon: Callable[[], None]):
        super().__init__(daemon=True)
        self._read_from, self._interval, self._label, self._abandon = read_from, interval, label, abandon
        self._offset = 0
        self._finished = threading.Event()
        self._playbook_process = os.getppid()

    def __enter__(self) -> None:
        # Python handles a signal only in the main thread, which would sleep on if this thread received it.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        self.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def __exit__(self, error_type: type[BaseException] | None, *_details: object) -> None:
        self._finished.set()
        if error_type is None:
            self.join()
            self._show_new_lines()

    def run(self) -> None:
        while not self._finished.wait(self._interval):
            # A killed ansible-playbook can leave its forks running, and tell the module nothing.
            if os.getppid() != self._playbook_process:
                self._abandon()
                return
            self._show_new_lines()

    def _show_new_lines(self) -> None:
        try:
            whole_lines, newline = self._read_from(self._offset).rpartition(b"\n")[:2]
        except (OSError, AnsibleError):  # nothing is written yet, or the task's own connection will report it
            return
        if newline:
            self._offset += len(whole_lines) + 1
            lines = whole_lines.decode(errors="replace").split("\n")
            # Stdout is buffered under Jenkins, and belongs to the callback.
            Display().display("\n".join(f"  {self._label}{line}" for line in lines), stderr=True)
