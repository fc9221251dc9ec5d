# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Has a playbook's other tasks count under a pipeline."""

from __future__ import annotations

DOCUMENTATION = """
name: pipeline
type: aggregate
short_description: Have a playbook's other tasks count under a pipeline
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - It lists in the report those that a real run has work for, and keeps a later round from running any twice.
  - The Jenkins library enables it. Outside a pipeline it does nothing.
"""

from typing import Any

from ansible.plugins.callback import CallbackBase

from ..plugin_utils import other_tasks, pipeline
from ..plugin_utils.binary import ask


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "tfgate.terraform.pipeline"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        if pipeline.is_running() and not pipeline.others_file().exists():
            other_tasks.watch()

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if not pipeline.is_running() or not pipeline.is_dry_run():
            return
        hosts: dict[tuple[str, bool], set[str]] = {}
        for other in pipeline.others():
            hosts.setdefault((other.name, other.is_unknown), set()).add(other.host)
        tasks = [{"name": f"{name} ({', '.join(sorted(on))})", "unknown": kind} for (name, kind), on in hosts.items()]
        if tasks:
            ask({"_ansible_module_name": "_other_tasks", "_tfgate_approval": pipeline.approval(), "tasks": tasks})
