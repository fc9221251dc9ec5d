"""Follows a stub from the result of one task into the arguments of another.

A number or a boolean that is made up looks like any other, so its value cannot tell. Its way through Ansible's variables
can: a task takes a stub if its Jinja leads to an output that has one, or to a fact that was set while one was about.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants

JINJA = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)
# A variable, with the keys that follow it.
REFERENCE = re.compile(r"""(?<![\w.'"])([A-Za-z_]\w*)((?:\.\w+|\[\s*(?:'[^']*'|"[^"]*"|\d+)\s*\])*)""")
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


class Stubs:
    """What one task knows of them. The tasks of a run share notes in Ansible's folder for that run."""

    def __init__(self, task_vars: dict[str, Any]):
        self._variables = task_vars
        self._folder = Path(constants.DEFAULT_LOCAL_TMP, "tfgate-stubs")

    def note(self, source: Any, result: dict[str, Any]) -> None:
        """Keeps the names of the variables that are older than a result's stubs, until that source has real outputs."""
        path = self._folder / hashlib.sha256(str(source).encode()).hexdigest()
        if not has_stub([result.get("outputs"), result.get("stacks")]):
            path.unlink(missing_ok=True)
        elif not path.exists():
            self._folder.mkdir(exist_ok=True)
            draft = path.with_suffix(".new")
            draft.write_text(json.dumps(list(self._of_host(self._variables.get("inventory_hostname")))))
            draft.replace(path)

    def taken_by(self, task: Mapping[str, Any], *more: str) -> str:
        """Names a variable that may bring one into a task as it was written, or into further texts."""
        texts = list(more)
        for key, value in task.items():
            if key not in NOT_ARGUMENTS:
                is_options = isinstance(value, Mapping)
                texts += texts_in([v for k, v in value.items() if k != "output_stubs"] if is_options else value)
        return self._first_in(texts, self._younger_facts(), set())

    def _first_in(self, texts: list[str], younger: set[str], seen: set[str]) -> str:
        for name, path in REFERENCE.findall(" ".join(JINJA.findall(" ".join(texts)))):
            keys, value = KEY.findall(path), self._variables.get(name)
            if name == "hostvars":
                value = self._of_host(keys[0] if keys else "localhost")
                keys = keys[1:]
                if not keys:
                    continue
            is_result = isinstance(value, Mapping) and ("stubbed_outputs" in value or "deferred" in value)
            if leads_to_stub(value, keys) or name in younger and not is_result:
                return str(name)
            if name not in seen and name not in ("vars", "hostvars") and not is_result:
                seen.add(name)
                if found := self._first_in(list(texts_in(value)), younger, seen):
                    return found
        return ""

    def _of_host(self, host: Any) -> dict[str, Any]:
        """Its inventory variables, its facts and what it has registered."""
        hostvars = self._variables.get("hostvars")
        own = hostvars.raw_get(host) if hostvars is not None and host in hostvars else {}
        return {name: value for name, value in own.items() if name not in ("vars", "hostvars")}

    def _younger_facts(self) -> set[str]:
        notes = [path for path in self._folder.glob("*") if not path.suffix]
        if not notes:
            return set()
        older = set.intersection(*(set(json.loads(path.read_text())) for path in notes))
        names = set(self._of_host(self._variables.get("inventory_hostname"))) - older
        return {name for name in names if not name.startswith("ansible_")}
