from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._supports_check_mode = True
        arguments = self.validate_argument_spec({"text": {"type": "raw", "required": True}, "failure": {}})[1]
        text = arguments["text"]
        if not self._task.no_log:
            # Such a callback's output must stay one document.
            is_document = "json" in constants.DEFAULT_STDOUT_CALLBACK
            Display().display("\n".join(text) if isinstance(text, list) else text, stderr=is_document)
        if arguments["failure"]:
            return {"failed": True, "msg": arguments["failure"]}
        return {"changed": False}
