"""Lets a playbook go on in a later round from where the last one stopped, with each task run once.

An apply writes down what each task answered. Later rounds get those answers in place of running the tasks. So
variables are registered, conditions hold and handlers are notified as they would be in one run by hand.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.unsafe_proxy import wrap_var

from . import pipeline
from .binary_action import plain
from .rendering import trust
from .written import levels_of

OURS = ("tfgate.terraform.terraform", "tfgate.terraform.terraform_stacks")
# These only speak.
SILENT = {"ansible.builtin.debug", "ansible.builtin.assert", "ansible.builtin.fail", "tfgate.terraform.show"}
# These change only Ansible's memory, or only read.
WITHOUT_EFFECT = SILENT | {
    *(f"ansible.builtin.{name}" for name in ("add_host", "group_by", "set_fact", "set_stats", "include_vars", "pause")),
    *(f"ansible.builtin.{name}" for name in ("setup", "gather_facts", "validate_argument_spec")),
    *(f"ansible.builtin.{name}" for name in ("include_tasks", "include_role")),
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


def is_kept(task: Any) -> bool:
    """The others run in every round. A fact may be made up once, as a password is, unless it is the agent's own."""
    if task._role and task._role.get_name() == "tfgate.terraform.terraform_install":
        return False
    if action_of(task) == "ansible.builtin.set_fact":
        return not re.search(r"env\b", str(task.get_ds()))
    return action_of(task) not in WITHOUT_EFFECT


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
        # As the module said it, whatever changed_when makes of that.
        self.has_changed = False

    def answer(self, run: Callable[[], Result]) -> Result:
        path = self._next_path()
        earlier = self._read(path)
        self.has_replayed = earlier is not None
        result = run() if earlier is None else self._again(run, earlier)
        self.has_changed = bool(result.get("changed"))
        if not pipeline.is_dry_run():
            self._write(path, result, earlier)
        return result

    def _again(self, run: Callable[[], Result], earlier: Result) -> Result:
        then: Result = earlier["result"]
        if is_ours(self._task):
            # An apply has come this far, so all before it has run.
            pipeline.others_file().write_text("")
            return joined(run(), then)
        # Only the build's folder travels to the next agent. What else a task did was approved, and is needed here.
        is_elsewhere = earlier["agent"] != os.environ.get("NODE_NAME")
        if is_elsewhere and earlier["file"] and not os.path.exists(earlier["file"]):
            self._task.check_mode = False
            return run() | {"changed": then.get("changed", False)}
        if is_elsewhere and runs_in_dry_runs(self._task):
            run()
        return then if trust else wrap_var(then)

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

    def _write(self, path: Path, result: Result, earlier: Result | None) -> None:
        kept = plain({key: value for key, value in result.items() if key not in NOT_KEPT})
        kept.get("ansible_facts", {}).pop("discovered_interpreter_python", None)
        file = str(kept.get("dest") or kept.get("path") or "")
        is_outside = os.path.isabs(file) and os.path.exists(file) and not file.startswith(build_folder())
        entry = {"result": kept, "folder": build_folder(), "agent": os.environ.get("NODE_NAME")}
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path.write_text(json.dumps(entry | {"file": file if is_outside and (not earlier or earlier["file"]) else ""}))
        if is_ours(self._task):
            self._forget_removed_files()

    def _forget_removed_files(self) -> None:
        """The round may end here, and the next one must not bring back what a task has cleared away."""
        for path in self._folder.iterdir():
            with contextlib.suppress(ValueError):  # another host's task is writing it
                entry = json.loads(path.read_text())
                is_here = entry["agent"] == os.environ.get("NODE_NAME")
                if is_here and entry["file"] and not os.path.exists(entry["file"]):
                    path.write_text(json.dumps(entry | {"file": ""}))


def joined(now: Result, then: Result) -> Result:
    """One of ours keeps its first whole answer: a later round only reads it, and a destroy leaves no outputs."""
    if now.get("failed") or then.get("failed"):
        return now
    is_whole = not then.get("deferred") and not now.get("deferred")
    return {**now, **(then if is_whole else {}), "changed": bool(now.get("changed") or then.get("changed"))}
