"""What the modules that run a deployment file share."""

from __future__ import annotations

import os
from typing import Any

from .binary_action import BinaryAction
from .deployment_query import render_file
from .rendering import Renderer


class DeploymentAction(BinaryAction):
    """Renders src. If the binary then asks for a stack's templates, renders those and calls it again."""

    _templates: dict[str, dict[str, str]] | None = None
    _text = ""

    def further_texts(self) -> list[str]:
        return [self._text]

    def arguments(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = super().arguments(task_vars)
        if isinstance(arguments.get("src"), str) and arguments["src"]:
            source = os.path.abspath(self._find_needle("templates", os.path.expandvars(arguments["src"])))
            arguments["src"] = source
            renderer = Renderer(self._loader, self._templar, task_vars)
            self._text = renderer.read(source)
            arguments["_tfgate_rendered"] = render_file(renderer, arguments)
            arguments["_tfgate_current"] = os.getcwd() if self._is_local else ""
            arguments["_tfgate_templates"] = self._templates
        return arguments

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        # A stack that is retired first needs its file of that time, and then its own templates.
        while set(result.get("tfgate_templates", ())) - set(self._templates or ()):
            renderer = Renderer(self._loader, self._templar, task_vars or {})
            self._templates = {**(self._templates or {}), **renderer.templates(result["tfgate_templates"])}
            result = super().run(tmp, task_vars)
        return result
