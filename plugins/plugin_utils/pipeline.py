"""What a pipeline tells its tasks, and how the play ends when an apply leaves something deferred."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.executor.task_queue_manager import TaskQueueManager

from .written import levels_of, loop_of

FIXED_STATE = re.compile(r"""\bstate'?[:=] ?["']?absent""")
# By the shell, Python and Ansible.
SET_ON_THE_WAY = re.compile(r"_|SHLVL|(OLD)?PWD|PATH|LC_CTYPE|(PYENV|__CF|JENKINS)_.*|ANSIBLE_(?!.*(PASS|TOKEN)).*")


def is_running() -> bool:
    return bool(os.environ.get("TFGATE_APPROVAL_DIR"))


def is_dry_run() -> bool:
    return not os.environ.get("TFGATE_APPROVED_DIGEST")


class Other(NamedTuple):
    """A task that is not ours, and that changes something in this round, or may."""

    name: str
    host: str
    is_unknown: bool
    # It runs in a dry run too, so the plans that follow have seen what it did.
    has_run: bool


def others_file() -> Path:
    """It is there once the tasks are watched."""
    return Path(constants.DEFAULT_LOCAL_TMP, "tfgate-others")


def note_other(other: Other) -> None:
    with others_file().open("a") as file:
        file.write(json.dumps(other) + "\n")


def others() -> list[Other]:
    if others_file().exists():
        return [Other(*json.loads(line)) for line in others_file().read_text().splitlines()]
    if "tfgate.terraform.pipeline" in os.environ.get("ANSIBLE_CALLBACKS_ENABLED", ""):
        raise AnsibleActionFail("the callback tfgate.terraform.pipeline did not load, so no other task would count")
    return []


def place_of(task: Any, variables: dict[str, Any], module: str) -> dict[str, Any]:
    """What a task's place in the playbook means. An author who looks at tf_state has ordered the destroy."""
    levels = list(levels_of(task))
    is_ordered = any("tf_state" in str([written.get("when"), loop_of(written)]) for written in levels)
    is_fixed = FIXED_STATE.search(str(levels[:1])) or variables.get(f"{module}_state") == "absent"
    return {
        "after": next((other.name for other in others() if not other.has_run), ""),
        "in_reverse": variables.get("tf_state") == "absent" and not is_ordered and not is_fixed,
    }


def approval() -> dict[str, Any] | None:
    """The binary gets this as an argument, since sudo and SSH drop the environment."""
    env = os.environ
    if not is_running():
        return None
    return {
        "dir": env["TFGATE_APPROVAL_DIR"],
        "digest": env.get("TFGATE_APPROVED_DIGEST", ""),
        "workspace": env.get("WORKSPACE", ""),
        "build": f"{env.get('JOB_NAME', '')} {env.get('BUILD_NUMBER', '')}".strip(),
        "applied": env.get("TFGATE_APPLIED", "").split(),
        "commit": env.get("TFGATE_COMMIT", ""),
        "git_url": env.get("TFGATE_GIT_URL", ""),
        "started_by": env.get("TFGATE_STARTED_BY", ""),
        "approver": env.get("TFGATE_APPROVER", ""),
        "cover_previews": env.get("TFGATE_COVER_PREVIEWS") == "true",
        "drift": env.get("TFGATE_DRIFT") == "true",
        "secrets": bound_values(),
        "unsaved": env.get("TFGATE_UNSAVED", ""),
        "consulted": env.get("TFGATE_CONSULTED", "").split(),
        "state": {
            "job": env.get("TFGATE_JOB_STATE_DIR", ""),
            "given": env.get("TFGATE_GIVEN_STATE_DIR", ""),
            "former": list(filter(None, [env.get("TFGATE_STATE_DIR"), env.get("TFGATE_FORMER_STATE_DIR")])),
            "agent": env.get("NODE_NAME", ""),
            "holder": env.get("TFGATE_STATE_HOLDER", ""),
        },
    }


def bound_values() -> list[str]:
    """What the environment has gained since the pipeline listed it, just before it bound its credentials."""
    listing = Path(os.environ["TFGATE_APPROVAL_DIR"], "unbound")
    if not listing.exists():
        return []
    before = "\n" + os.fsdecode(listing.read_bytes())
    return [
        value
        for name, value in os.environ.items()
        # A file's path is no secret.
        if f"\n{name}={value}\n" not in before and not SET_ON_THE_WAY.fullmatch(name) and not os.path.isfile(value)
    ]


def must_stop() -> bool:
    return not is_dry_run() and Path(os.environ["TFGATE_APPROVAL_DIR"], "stop").exists()


def watch_for_stop() -> None:
    """Ends the run after the result of a task that left something deferred.

    Ansible gives a task no way to end a play that is not a failure, and a failure would run `rescue` and `always`.
    But the controller imports an action plugin before it runs its first task, and tells its callbacks of each result.
    """
    tell_callbacks = TaskQueueManager.send_callback

    def send_callback(manager: Any, event: str, *args: Any, **kwargs: Any) -> Any:
        told = tell_callbacks(manager, event, *args, **kwargs)
        if event in ("v2_runner_on_ok", "v2_runner_on_failed") and must_stop():
            manager.terminate()
        return told

    TaskQueueManager.send_callback = send_callback


WATCHING_PROCESS = os.getpid()
if is_running() and not is_dry_run():
    watch_for_stop()


def stop_result() -> dict[str, Any]:
    """If only this task's own process has imported us, nobody watches. A host that is unreachable runs nothing more."""
    if must_stop() and os.getpid() == WATCHING_PROCESS:
        return {"unreachable": True, "msg": "The play stops here, since the rest waits for the next round."}
    return {}
