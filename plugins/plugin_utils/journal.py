"""Lets a playbook go on in a later round from where the last one stopped, with each task run once.

An apply writes down what each task answered. Later rounds get those answers in place of running the tasks. So
variables are registered, conditions hold and handlers are notified as they would be in one run by hand.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants

from .binary_action import plain
from .written import levels_of

OURS = ("tfgate.terraform.terraform", "tfgate.terraform.terraform_stacks")
# These change only Ansible's memory, or only read, and run in every round.
WITHOUT_EFFECT = {
    *(f"ansible.builtin.{name}" for name in ("add_host", "group_by", "set_fact", "set_stats", "include_vars", "debug")),
    *(f"ansible.builtin.{name}" for name in ("assert", "fail", "setup", "gather_facts", "validate_argument_spec")),
    *(f"ansible.builtin.{name}" for name in ("include_tasks", "include_role", "pause")),
    "tfgate.terraform.show",
    "tfgate.terraform.terraform_output",
}
# These were shown in their own round.
NOT_KEPT = {"diff", "invocation", "warnings", "deprecations", "exception"}
Result = dict[str, Any]


def action_of(task: Any) -> str:
    name = str(task.resolved_action or task.action).replace("ansible.legacy.", "ansible.builtin.")
    return name if "." in name else f"ansible.builtin.{name}"


def is_ours(task: Any) -> bool:
    """The callback that routes other collections' tasks gives those to us too."""
    return action_of(task) in (*OURS, "community.general.terraform", "cloud.terraform.terraform")


def runs_in_dry_runs(task: Any) -> bool:
    return any(str(written.get("check_mode")).lower() in ("false", "no") for written in levels_of(task))


def build_folder() -> str:
    return str(Path(os.environ["TFGATE_APPROVAL_DIR"]).parents[1])


class Journal:
    """The answers of one task for one host, in their order."""

    def __init__(self, task: Any, host: str):
        self._task = task
        # Each agent has its own folders.
        place = Path(str(task.get_path()).replace(build_folder(), "")).parts[-3:]
        self._key = hashlib.sha256(str([place, task.action, host]).encode()).hexdigest()[:16]
        self._folder = Path(os.environ["TFGATE_APPROVAL_DIR"], "journal")
        self.has_replayed = False

    def has_run(self) -> bool:
        return (self._folder / f"{self._key}.1").exists()

    def answer(self, run: Callable[[], Result]) -> Result:
        path = self._next_path()
        earlier = self._read(path)
        self.has_replayed = earlier is not None
        if earlier is None:
            result = run()
        elif is_ours(self._task) or runs_in_dry_runs(self._task):
            result = self._joined(run(), earlier)
        elif self._lacks_file_of(earlier):
            # It was approved, and this agent needs it too.
            self._task.check_mode = False
            result = self._joined(run(), earlier)
        else:
            return earlier["result"]
        if os.environ.get("TFGATE_APPROVED_DIGEST"):
            self._write(path, result)
        return result

    def _joined(self, now: Result, earlier: Result) -> Result:
        """One of ours keeps its first whole answer: a later round only reads it, and a destroy leaves no outputs."""
        then = earlier["result"]
        if now.get("failed"):
            return now
        is_whole = is_ours(self._task) and not then.get("deferred") and not now.get("deferred")
        return {**now, **(then if is_whole else {}), "changed": bool(now.get("changed") or then.get("changed"))}

    def _next_path(self) -> Path:
        counter = Path(constants.DEFAULT_LOCAL_TMP, f"tfgate-calls-{self._key}")
        with counter.open("a") as file:
            file.write(".")
        return self._folder / f"{self._key}.{counter.stat().st_size}"

    def _read(self, path: Path) -> Result | None:
        if not path.exists():
            return None
        text = path.read_text()
        return json.loads(text.replace(json.dumps(json.loads(text)["folder"])[1:-1], json.dumps(build_folder())[1:-1]))

    def _write(self, path: Path, result: Result) -> None:
        kept = plain({key: value for key, value in result.items() if key not in NOT_KEPT})
        kept.get("ansible_facts", {}).pop("discovered_interpreter_python", None)
        file = str(kept.get("dest") or kept.get("path") or "")
        made_here = file if os.path.isabs(file) and os.path.exists(file) and not file.startswith(build_folder()) else ""
        entry = {"result": kept, "folder": build_folder(), "agent": os.environ.get("NODE_NAME"), "file": made_here}
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path.write_text(json.dumps(entry))

    def _lacks_file_of(self, earlier: Result) -> bool:
        """Only the build's folder travels to the next agent."""
        is_elsewhere = earlier["agent"] != os.environ.get("NODE_NAME")
        return bool(earlier["file"]) and is_elsewhere and not os.path.exists(earlier["file"])
