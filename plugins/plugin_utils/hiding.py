"""Keeps a result's secrets from callbacks and logs, while `register` gets them.

The binary sends what is to be shown in their place. Ansible has no public way to give callbacks another result, so this
wraps the method that makes their copy. The controller imports an action plugin before it runs its first task.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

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


def note(value: Any) -> None:
    for result in with_secrets(value):
        for key, replacement in result[SHOWN].items():
            EARLIER_SECRETS.update(set(map(str, leaves_of(result.get(key)))) - set(map(str, leaves_of(replacement))))


def wrap(kind: Any, method: str, attribute: str) -> None:
    make_copy = getattr(kind, method)

    def make_hiding_copy(result: Any) -> Any:
        note(getattr(result, attribute))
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
