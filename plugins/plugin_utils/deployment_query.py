"""Asks the binary about a deployment, on the controller."""

from __future__ import annotations

from typing import Any

from .binary import ask
from .binary_action import plain
from .rendering import Renderer


def ask_about(renderer: Renderer, arguments: dict[str, Any]) -> dict[str, Any]:
    arguments = plain({**arguments, "_tfgate_rendered": renderer.file(arguments["src"])})
    result = ask(arguments)
    if "tfgate_templates" in result:
        return ask({**arguments, "_tfgate_templates": plain(renderer.templates(result["tfgate_templates"]))})
    return result
