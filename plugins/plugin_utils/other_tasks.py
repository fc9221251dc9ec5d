"""Watches every task of a playbook under a pipeline, in the task's own process. Ansible has no public way for that."""

from __future__ import annotations

import functools
from typing import Any

from ansible.errors import AnsibleActionSkip
from ansible.executor.task_executor import TaskExecutor

from . import pipeline
from .journal import SILENT, WITHOUT_EFFECT, Journal, Result, action_of, is_kept, is_ours, runs_in_dry_runs


def note(task: Any, host: str, journal: Journal, result: Result) -> None:
    """Notes a task that a real run has work for, or may have."""
    has_effect = not is_ours(task) and action_of(task) not in WITHOUT_EFFECT and not journal.has_replayed
    has_changed = has_effect and bool(result.get("changed"))
    if "false_condition" in result:
        is_unknown = "ansible_check_mode" in str(result["false_condition"]) and action_of(task) not in SILENT
    else:
        is_unknown = has_effect and bool(result.get("skipped"))
    is_unknown = is_unknown and pipeline.is_dry_run()
    is_played_down = has_effect and journal.has_changed and not has_changed and not runs_in_dry_runs(task)
    if has_changed or is_unknown or is_played_down:
        # The name as it is written, since a rendered one may hold a secret.
        name = str((task.get_ds() or {}).get("name") or task.action)
        pipeline.note_other(pipeline.Other(name, host, not has_changed, has_run=runs_in_dry_runs(task)))


def watch() -> None:
    execute = TaskExecutor._execute
    find_handler = TaskExecutor._get_action_handler_with_module_context
    poll = TaskExecutor._poll_async_result

    def execute_and_note(executor: Any, *args: Any, **kwargs: Any) -> Any:
        task = executor._task
        host = executor._host.name
        executor.tfgate_journal = Journal(task, host)
        try:
            result = execute(executor, *args, **kwargs)
        except AnsibleActionSkip:
            note(task, host, executor.tfgate_journal, {"skipped": True})
            raise
        note(task, host, executor.tfgate_journal, result)
        return result

    def through_journal(executor: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        result = executor.tfgate_journal.answer(lambda: function(*args, **kwargs))
        # What a dry run skips would never meet the condition.
        if result.get("skipped") and executor._task.until and pipeline.is_dry_run():
            executor._task.until = [True]
        return result

    def find_journalled_handler(executor: Any, *args: Any, **kwargs: Any) -> Any:
        handler, context = find_handler(executor, *args, **kwargs)
        if is_kept(executor._task):
            handler.run = functools.partial(through_journal, executor, handler.run)
        return handler, context

    def poll_through_journal(executor: Any, *args: Any, **kwargs: Any) -> Any:
        return through_journal(executor, poll, executor, *args, **kwargs)

    TaskExecutor._execute = execute_and_note
    TaskExecutor._get_action_handler_with_module_context = find_journalled_handler
    TaskExecutor._poll_async_result = poll_through_journal
    pipeline.others_file().touch()
