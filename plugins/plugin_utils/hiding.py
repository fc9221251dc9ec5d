"""Keeps a result's secrets from callbacks and logs, while `register` gets them.

The binary sends what is to be shown in their place. Ansible has no public way to give callbacks another result, so this
wraps the method that makes their copy. The controller imports an action plugin before it runs its first task.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.executor import task_result

from .vault import leaves_of

SHOWN = "tfgate_shown"
# The class, its method and the attribute with the result: since ansible-core 2.19, and before.
COPYING_METHODS = [
    ("_RawTaskResult", "as_callback_task_result", "_return_data"),
    ("TaskResult", "clean_copy", "_result"),
]
# Those of earlier results, which a later task may be given. Each task's process inherits them from the controller.
EARLIER_SECRETS: set[str] = set()


def with_secrets(value: Any) -> Iterator[dict[str, Any]]:
    """Finds our results, in a loop's results and in facts too."""
    if isinstance(value, dict) and isinstance(value.get(SHOWN), dict):
        yield value
    if isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from with_secrets(inner)


def shown(value: Any) -> Any:
    if isinstance(value, list):
        return [shown(item) for item in value]
    if not isinstance(value, dict):
        return value
    replaced = value[SHOWN] if isinstance(value.get(SHOWN), dict) else {}
    return {key: shown(replaced.get(key, entry)) for key, entry in value.items() if key != SHOWN}


def secrets_of(value: Any) -> Iterator[str]:
    for result in with_secrets(value):
        for key in result[SHOWN].keys() & {"outputs", "stacks", "value", "values"}:
            yield from set(map(str, leaves_of(result.get(key)))) - set(map(str, leaves_of(result[SHOWN][key])))


def looked_up_notes() -> Path:
    """A lookup's process ends with its task, and may leave a fact. So it notes digests, in Ansible's private folder."""
    return Path(constants.DEFAULT_LOCAL_TMP, "tfgate-looked-up")


def digest_of(text: str) -> str:
    return f"{len(text)}:{hashlib.sha256(f'{constants.DEFAULT_LOCAL_TMP}{text}'.encode(errors='replace')).hexdigest()}"


def note_looked_up(result: Any) -> None:
    if secrets := set(secrets_of(result)):
        EARLIER_SECRETS.update(secrets)
        with looked_up_notes().open("a") as file:
            file.writelines(digest_of(secret) + "\n" for secret in secrets)


def earlier_secrets(given: Any) -> set[str]:
    """Those of earlier results, and the parts of what a task is given that a lookup has returned."""
    noted = set(looked_up_notes().read_text().split()) if looked_up_notes().exists() else set()
    lengths = {int(digest.partition(":")[0]) for digest in noted}
    found = set(EARLIER_SECRETS)
    for text in map(str, leaves_of(given) if noted else []):
        parts = (text[start : start + length] for length in lengths for start in range(len(text) - length + 1))
        found.update(part for part in parts if digest_of(part) in noted)
    return found


def wrap(kind: Any, method: str, attribute: str) -> None:
    make_copy = getattr(kind, method)

    def make_hiding_copy(result: Any) -> Any:
        EARLIER_SECRETS.update(secrets_of(getattr(result, attribute)))
        copy = make_copy(result)
        if any(with_secrets(getattr(copy, attribute))):
            setattr(copy, attribute, shown(getattr(copy, attribute)))
        return copy

    setattr(kind, method, make_hiding_copy)


def wrap_known_method() -> bool:
    for class_name, method, attribute in COPYING_METHODS:
        kind: Any = getattr(task_result, class_name, None)
        if hasattr(kind, method) and attribute in kind.__init__.__code__.co_names:
            wrap(kind, method, attribute)
            return True
    return False


WRAPPING_PROCESS = os.getpid() if wrap_known_method() else None


def is_in_place() -> bool:
    """For a task's process. If that was the first to import us, the controller hides nothing."""
    return WRAPPING_PROCESS not in (None, os.getpid())
