# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Adds the other tasks that would change something to a pipeline's report."""

from __future__ import annotations

DOCUMENTATION = """
name: pipeline
type: aggregate
short_description: List the other tasks that would change something in a pipeline's report
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - The Jenkins library enables it for the dry run. Outside a pipeline it does nothing.
"""

from typing import Any

from ansible.plugins.callback import CallbackBase

from ..plugin_utils.binary import ask
from ..plugin_utils.pipeline import approval

# Ours, and those that change only Ansible's memory.
UNLISTED = ("tfgate.terraform.terraform", "ansible.builtin.add_host", "ansible.builtin.group_by")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "tfgate.terraform.pipeline"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self._hosts: dict[str, list[str]] = {}

    def v2_runner_on_ok(self, result: Any) -> None:
        task = result._task
        if result.is_changed() and not str(task.resolved_action).startswith(UNLISTED):
            # The name as it is written, since a rendered one may hold a secret.
            written = getattr(task, "_ds", None) or {}
            self._hosts.setdefault(str(written.get("name") or task.action), []).append(result._host.get_name())

    def v2_playbook_on_stats(self, stats: Any) -> None:
        pipeline = approval()
        if pipeline and not pipeline["digest"] and self._hosts:
            names = [f"{name} ({', '.join(sorted(set(hosts)))})" for name, hosts in self._hosts.items()]
            ask({"_ansible_module_name": "_other_tasks", "_tfgate_approval": pipeline, "names": names})
