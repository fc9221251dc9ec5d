"""Follows a stub from the result of one task into the arguments of another.

A number or a boolean that is made up looks like any other, so its value cannot tell. Its way through the variables
can: a task takes a stub if its Jinja leads to an output that has one, or to a fact or a file that was made from one.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from .written import levels_of, loop_of

JINJA = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)
# A variable, with the keys that follow it.
REFERENCE = re.compile(r"""(?<![\w.'"])([A-Za-z_]\w*)((?:\.\w+|\[\s*(?:'[^']*'|"[^"]*"|\w+)\s*\])*)""")
VARIABLE_KEY = re.compile(r"\[\s*([A-Za-z_]\w*)\s*\]")
LOADED_BY_ITSELF = re.compile(r"(terraform\.tfvars|.*\.auto\.tfvars|.*\.tf)(\.json)?")
KEY = re.compile(r"""[^.\[\]'"\s]+""")
# These say whether a task runs and what becomes of its result, and give it no value.
NOT_ARGUMENTS = {"name", "when", "register", "changed_when", "failed_when", "until", "vars", "tags", "output_stubs"}


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield str.__str__(value)
    elif isinstance(value, Mapping):
        for entry in value.values():
            yield from texts_in(entry)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from texts_in(item)


def has_stub(value: Any) -> bool:
    if isinstance(value, Mapping):
        return is_stub(value) or any(map(has_stub, value.values()))
    return isinstance(value, list) and any(map(has_stub, value))


def is_stub(value: Any) -> bool:
    return isinstance(value, Mapping) and value.get("stub") is True and "sensitive" in value


def leads_to_stub(value: Any, keys: list[str]) -> bool:
    for key in keys:
        if is_stub(value):
            break
        if isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, Mapping) and key in value:
            value = value[key]
        else:
            break
    return has_stub(value)


def notes() -> Path:
    """The tasks of a run share these, in Ansible's folder for that run. It is there once a result has had a stub."""
    return Path(constants.DEFAULT_LOCAL_TMP, "tfgate-stubs")


def note(result: dict[str, Any]) -> None:
    if has_stub([result.get("outputs"), result.get("stacks")]):
        notes().mkdir(exist_ok=True)


def digest_of(text: Any) -> str:
    return hashlib.sha256(str(text).encode()).hexdigest()[:16]


def mark(kind: str, name: str, host: Any, is_made_from_stub: bool) -> None:
    path = notes() / f"{kind}.{digest_of(name)}.{digest_of(host)}"
    if is_made_from_stub:
        path.write_text(name)
    else:
        path.unlink(missing_ok=True)


def is_marked(variable: str) -> bool:
    return any(notes().glob(f"variable.{digest_of(variable)}.*"))


def file_read_with(arguments: dict[str, Any]) -> str:
    """Names a file of variables or of configuration that was made from a stub, and that these options lead to."""
    folder = os.path.abspath(arguments.get("project_path") or os.path.dirname(arguments.get("src") or ""))
    named = " ".join(texts_in([arguments.get("variables_files"), arguments.get("_tfgate_rendered")]))
    for path in (Path(noted.read_text()) for noted in notes().glob("file.*")):
        if path.name in named or LOADED_BY_ITSELF.fullmatch(path.name) and path.is_relative_to(folder):
            return str(path)
    return ""


class Origins:
    """Where one task's values come from, as it was written."""

    def __init__(self, task: Any, variables: dict[str, Any]):
        self._written = task.get_ds() or {}
        self._variables = variables
        self._environments: list[str] = []
        # What it and the includes around it loop over, by the name of the loop's variable.
        self._loops: dict[str, list[str]] = {}
        for written in levels_of(task):
            self._environments += texts_in(written.get("environment"))
            name = (written.get("loop_control") or {}).get("loop_var", "item")
            self._loops.setdefault(name, []).extend(texts_in(loop_of(written)))

    def first_stub(self, *further: str) -> str:
        """Names a variable that may bring one into the task, or into further texts."""
        texts = [*further, *self._environments]
        for key, value in self._written.items():
            if key not in NOT_ARGUMENTS:
                is_options = isinstance(value, Mapping)
                texts += texts_in([v for k, v in value.items() if k != "output_stubs"] if is_options else value)
        return self._first_in(texts, set())

    def brings_stub_to_fact(self, name: str) -> bool:
        facts = next((value for key, value in self._written.items() if key.endswith("set_fact")), None)
        if isinstance(facts, Mapping) and name in facts:
            return bool(self._first_in(list(texts_in(facts[name])), set()))
        return bool(self.first_stub())

    def _first_in(self, texts: list[str], seen: set[str]) -> str:
        for name, path in REFERENCE.findall(" ".join(JINJA.findall(" ".join(texts)))):
            keys = KEY.findall(VARIABLE_KEY.sub(lambda key: f"[{self._variables.get(key[1])}]", path))
            value = self._variables.get(name)
            if name == "hostvars" and len(keys) > 1:
                name = keys[1]
                value = self._of_host(keys[0]).get(name)
                keys = keys[2:]
            elif name in ("vars", "hostvars"):
                continue
            is_result = isinstance(value, Mapping) and ("stubbed_outputs" in value or "deferred" in value)
            if leads_to_stub(value, keys) or not is_result and is_marked(name):
                return str(name)
            if name not in seen and not is_result:
                seen.add(name)
                if found := self._first_in([*texts_in(value), *self._loops.get(name, [])], seen):
                    return found
        return ""

    def _of_host(self, host: str) -> Mapping[str, Any]:
        hostvars = self._variables.get("hostvars")
        return hostvars.raw_get(host) if hostvars is not None and host in hostvars else {}


def mark_products(action: Any, variables: dict[str, Any]) -> None:
    """Notes whether the facts, the result and the file that a task makes come from a stub."""
    task = action._task
    origins = Origins(task, variables)
    host = variables.get("inventory_hostname")
    template = ""
    if task.action.endswith("template"):
        with contextlib.suppress(AnsibleError, OSError):  # the task reports that
            template = Path(action._find_needle("templates", task.args.get("src", ""))).read_text(errors="replace")
    takes_stub = bool(origins.first_stub(template))
    for name in task.args if task.action.endswith("set_fact") else []:
        mark("variable", name, host, origins.brings_stub_to_fact(name))
    if task.register:
        mark("variable", task.register, host, takes_stub)
    if written := task.args.get("dest") or takes_stub and task.args.get("path"):
        mark("file", os.path.abspath(str(written)), "", takes_stub)


def watch_tasks() -> None:
    """Every action starts with this method. The controller imports us before the first result that can have a stub."""
    run = ActionBase.run

    def mark_and_run(action: Any, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Any:
        if notes().exists():
            mark_products(action, task_vars or {})
        return run(action, tmp, task_vars)

    ActionBase.run = mark_and_run


watch_tasks()
