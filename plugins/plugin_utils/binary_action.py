"""What all our action plugins share: put the binary in reach, hand it the arguments, relay its progress."""

from __future__ import annotations

import base64
import contextlib
import copy
import datetime
import hashlib
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.text.converters import to_text
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader

from . import hiding, pipeline, stubs
from .binary import binary_for, local_platform, platform_of
from .progress import Follower
from .rendering import Renderer
from .vault import found_in

# All our modules run as one shell script, for which Galaxy's rules have no place in plugins/modules.
LAUNCHER_DIR = Path(__file__).with_name("launcher")
LOCAL_POLL_SECONDS = 0.2
REMOTE_POLL_SECONDS = 2.0

# Prints the platform, the cache folder and the binaries in it. Lines are marked, since a login script may talk too.
PROBE = (
    'cache="${XDG_CACHE_HOME:-$HOME/.cache}/tfgate"; echo "tfgate-platform $(uname -sm)"; '
    'echo "tfgate-cache $cache"; ls "$cache" 2>/dev/null; true'
)


def plain(value: Any) -> Any:
    """Turns vault values, dates and other YAML types into what JSON has."""
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key).lower() if isinstance(key, bool) else str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item) for item in value]
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    return to_text(value)


class BinaryAction(ActionBase):
    """Runs MODULE. A subclass may add to its arguments."""

    MODULE = ""
    TRANSFERS_FILES = False
    _executable = ""
    _environment: dict[str, str] | None = None

    def arguments(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        return dict(self._task.args)

    def further_texts(self) -> list[str]:
        """What else is rendered with the task's variables."""
        return []

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._supports_check_mode = True
        self._supports_async = True
        task_vars = task_vars or {}
        result = super().run(tmp, task_vars)
        arguments = self._request(task_vars)
        result.update(self._call(arguments, task_vars))
        stubs.note(result)
        self._hide_item(result, task_vars, arguments["_tfgate_secrets"]["values"])
        if not hiding.is_in_place() and (hiding.SHOWN in result or self._task.async_val):
            result = self._hidden_whole(result)
        return {**result, **pipeline.stop_result()}

    def _request(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """The options, and what only the controller knows about the task."""
        arguments: dict[str, Any] = plain(self.arguments(task_vars))
        arguments["_tfgate_task"] = plain(self._task.name or "")
        arguments["_tfgate_environment"] = self._take_environment()
        source = arguments["src"] if "_tfgate_rendered" in arguments else None
        renderer = Renderer(self._loader, self._templar, task_vars)
        given = [arguments, self._variables_files(arguments)]
        arguments["_tfgate_secrets"] = renderer.secrets_in(given, source, hiding.earlier_secrets(given))
        arguments["_tfgate_host"] = plain(task_vars.get("inventory_hostname", ""))
        arguments["_tfgate_module"] = self.MODULE
        taken = stubs.Origins(self._task, task_vars).first_stub(*self.further_texts())
        arguments["_tfgate_stub"] = taken or stubs.file_read_with(arguments)
        if task_vars.get("ansible_role_name") == f"tfgate.terraform.{self.MODULE}":
            names = [str(name) for name in task_vars if name.startswith("terraform_")]
            arguments["_tfgate_role_variables"] = sorted(names)
            arguments["_tfgate_run_state"] = to_text(self._templar.template(task_vars.get("tf_state", "")))
        if approval := pipeline.approval():
            arguments["_tfgate_approval"] = approval | pipeline.place_of(self._task, task_vars, self.MODULE)
            # --diff would be for all tasks, and another's may print a secret.
            if pipeline.is_dry_run() and "diff" not in (self._task.get_ds() or {}):
                self._task.diff = True
        return arguments

    def _variables_files(self, arguments: dict[str, Any]) -> list[str]:
        """The texts of a project's, which an earlier task may have rendered with secrets."""
        if not self._is_local or not isinstance(arguments.get("project_path"), str):
            return []
        project = Path(self._loader.get_basedir(), os.path.expanduser(arguments["project_path"]))
        named = stubs.texts_in([arguments.get("variables_files"), arguments.get("variables_file")])
        paths = [*(project / name for name in named), *project.glob("*.tfvars*")]
        return [path.read_text(errors="replace") for path in paths if path.is_file() and os.access(path, os.R_OK)]

    def _hide_item(self, result: dict[str, Any], task_vars: dict[str, Any], secrets: list[str]) -> None:
        """Ansible adds a loop's item to the result, and prints it as the label unless there is another."""
        name = task_vars.get("ansible_loop_var")
        if name and found_in(plain(task_vars.get(name)), secrets):
            keys = [name] if getattr(self._task.loop_control, "label", None) else [name, "_ansible_item_label"]
            result[hiding.SHOWN] = result.get(hiding.SHOWN, {}) | dict.fromkeys(keys, "(sensitive value)")

    def _take_environment(self) -> dict[str, str]:
        """Ansible would put it on a command line, which -vvv prints."""
        if self._environment is None:
            given: dict[str, Any] = {}
            super()._compute_environment_string(given)
            self._environment = {str(name): to_text(value) for name, value in given.items()}
            self._task.environment = []
        return self._environment

    def _call(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        in_background = bool(self._task.async_val)
        module_loader.add_directory(str(LAUNCHER_DIR))
        try:
            self._make_tmp_path()
            self._executable = self._provide_binary()
            # From here on, since over SSH -vvv prints each answer. That includes the polls of a task in the background.
            self._connection._play_context = copy.copy(self._connection._play_context)
            self._connection._play_context.no_log = True
            with contextlib.nullcontext() if in_background else self._follow(arguments, task_vars):
                return self._execute_module(
                    module_name="ansible.legacy.tfgate_launcher",
                    module_args=arguments,
                    task_vars=task_vars,
                    wrap_async=in_background,
                )
        finally:
            if not in_background:
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def _hidden_whole(self, result: dict[str, Any]) -> dict[str, Any]:
        """Fails closed. A failure keeps its message, since no later task computes with it."""
        if result.get("failed"):
            return hiding.shown(result)
        self._task.no_log = True
        return {**result, "_ansible_no_log": True}

    def _compute_environment_string(self, raw_environment_out: dict[str, str] | None = None) -> str:
        environment = super()._compute_environment_string(raw_environment_out)
        return f"{environment} TFGATE_EXECUTABLE={shlex.quote(self._executable)}"

    @property
    def _is_local(self) -> bool:
        return bool(self._connection.transport == "local")

    def _provide_binary(self) -> str:
        if self._is_local and not self._is_become_unprivileged():
            return str(binary_for(local_platform()))
        probe = self._low_level_execute_command(PROBE)
        found = dict(line.partition(" ")[::2] for line in probe["stdout_lines"])
        if "tfgate-cache" not in found:
            raise AnsibleActionFail(f"cannot find out the host's platform: {probe['stderr'] or probe['stdout']}")
        binary = binary_for(platform_of(*found["tfgate-platform"].split()))
        name = "tfgate-" + hashlib.sha256(binary.read_bytes()).hexdigest()[:16]
        cached = f"{found['tfgate-cache']}/{name}"
        return cached if name in found else self._upload(binary, cached)

    def _upload(self, binary: Path, cached: str) -> str:
        tmpdir = self._connection._shell.tmpdir
        uploaded = self._connection._shell.join_path(tmpdir, "tfgate")
        self._transfer_file(str(binary), uploaded)
        self._fixup_perms2((tmpdir, uploaded), execute=True)
        source, folder, target = map(shlex.quote, (uploaded, os.path.dirname(cached), cached))
        kept = self._low_level_execute_command(
            f"mkdir -p {folder} && cp {source} {target}.$$ && chmod 755 {target}.$$ && mv {target}.$$ {target}"
        )
        # A user with no home to write to runs the uploaded copy.
        return cached if kept["rc"] == 0 else str(uploaded)

    def _follow(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> Follower:
        tmpdir = self._connection._shell.tmpdir
        path = self._connection._shell.join_path(tmpdir, "progress")
        silent = bool(self._task.no_log)
        if not silent:
            arguments["_tfgate_progress_file"] = path
            if self._is_become_unprivileged():
                self._share_progress_file(path)

        def read_from(offset: int) -> bytes:
            if silent:
                return b""
            if self._is_local:
                with open(path, "rb") as file:
                    file.seek(offset)
                    return file.read()
            # Encoded, so that a login script's words and a terminal's line ends do not shift the offset.
            command = f"echo tfgate-progress; tail -c +{offset + 1} {shlex.quote(path)} 2>/dev/null | base64"
            output = self._low_level_execute_command(command, sudoable=False)["stdout"]
            return base64.b64decode(output.partition("tfgate-progress")[2])

        several_hosts = len(task_vars.get("ansible_play_batch", ())) > 1
        return Follower(
            read_from,
            interval=LOCAL_POLL_SECONDS if self._is_local else REMOTE_POLL_SECONDS,
            label=f"[{task_vars['inventory_hostname']}] " if several_hosts else "",
            # The module stops Terraform when its arguments file goes.
            abandon=lambda: self._remove_tmp_path(tmpdir, force=True),
        )

    def _share_progress_file(self, path: str) -> None:
        """Lets the become user write the file. Without ACLs the task runs with no live progress."""
        user, file = shlex.quote(f"u:{self.get_become_option('become_user')}:rw"), shlex.quote(path)
        self._low_level_execute_command(f"umask 077; : >{file}; setfacl -m {user} {file}", sudoable=False)
