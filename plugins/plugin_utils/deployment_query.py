"""Asks the binary about a deployment, on the controller."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from . import pipeline
from .binary import ask
from .binary_action import plain
from .rendering import Renderer


def render_file(renderer: Renderer, arguments: dict[str, Any]) -> str:
    source = arguments["src"]
    text, context = renderer.read(source), None
    # Most files are spared the question.
    if "{" in text and ("definitions" in text or arguments.get("worker_options")):
        options = arguments.get("worker_options")
        question = {"src": source, "text": text, "worker_options": options if isinstance(options, Mapping) else None}
        context = ask(plain({**question, "_ansible_module_name": "_jinja_context"}))["context"]
    return renderer.file(source, context)


def ask_about(renderer: Renderer, arguments: dict[str, Any]) -> dict[str, Any]:
    arguments = plain(
        {**arguments, "_tfgate_rendered": render_file(renderer, arguments), "_tfgate_current": os.getcwd()}
    )
    arguments["_tfgate_secrets"] = renderer.secrets_in(arguments, arguments["src"])
    if approval := pipeline.approval():
        arguments["_tfgate_approval"] = approval
    result = ask(arguments)
    templates: dict[str, Any] = {}
    while set(result.get("tfgate_templates", ())) - set(templates):
        templates.update(plain(renderer.templates(result["tfgate_templates"])))
        result = ask({**arguments, "_tfgate_templates": templates})
    return result
