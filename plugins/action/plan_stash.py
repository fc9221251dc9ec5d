"""Runs the module plan_stash."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.binary_action import BinaryAction


class ActionModule(BinaryAction):
    MODULE = "plan_stash"

    def arguments(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = super().arguments(task_vars)
        if arguments.get("state") == "load" and not arguments.get("binary_data"):
            stashed = task_vars.get(arguments.get("var_name") or "terraform_plan")
            arguments["binary_data"] = self._templar.template(stashed)
        return arguments

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        if "ansible_stats" in result:
            # The result is the plan, secrets and all, and -v would print it.
            return self._hidden_whole(result)
        return result
