"""A task as its author wrote it, before any Jinja."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any


def levels_of(task: Any) -> Iterator[Mapping[str, Any]]:
    """The task, and then the blocks and includes around it."""
    while task is not None:
        written = getattr(task, "_ds", None)
        if isinstance(written, Mapping):
            yield written
        task = task._parent


def loop_of(written: Mapping[str, Any]) -> list[Any]:
    return [value for key, value in written.items() if key == "loop" or key.startswith("with_")]
