"""What the modules that run a deployment file share: Jinja, which the binary does not have."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ansible import template
from ansible.errors import AnsibleActionFail, AnsibleError

from .binary_action import BinaryAction
from .quoting import render_yaml

# Since ansible-core 2.19, only text that is marked as trusted is rendered.
trust = getattr(template, "trust_as_template", None)


class DeploymentAction(BinaryAction):
    """Renders src. If the binary then asks for a stack's templates, renders those and calls it again."""

    _templates: dict[str, dict[str, str]] | None = None

    def arguments(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = super().arguments(task_vars)
        if isinstance(arguments.get("src"), str) and arguments["src"]:
            source = os.path.abspath(self._find_needle("templates", os.path.expandvars(arguments["src"])))
            arguments["src"] = source
            arguments["_tfgate_rendered"] = render_yaml(
                source, self._read(source), lambda text: self._render(source, text, task_vars)
            )
            arguments["_tfgate_templates"] = self._templates
        return arguments

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        if "tfgate_templates" not in result:
            return result
        self._templates = {
            stack: {
                name: self._render(name, text, {**(task_vars or {}), **wanted["variables"]})
                for name, text in wanted["texts"].items()
            }
            for stack, wanted in result["tfgate_templates"].items()
        }
        return super().run(tmp, task_vars)

    def _read(self, source: str) -> str:
        decrypted = self._loader.get_real_file(source)
        try:
            return Path(decrypted).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise AnsibleActionFail(f"{source} is not UTF-8 text (byte {error.start}); save it as UTF-8") from None
        finally:
            self._loader.cleanup_tmp_file(decrypted)

    def _render(self, name: str, text: str, variables: dict[str, Any]) -> str:
        templar = self._templar.copy_with_new_env(available_variables=variables, searchpath=[os.path.dirname(name)])
        # What a module returns is marked unsafe, and this text is the user's own template.
        text = str.__str__(text).encode().decode()
        try:
            if trust:
                return str(templar.template(trust(text), escape_backslashes=False) or "")
            return str(templar.do_template(text, escape_backslashes=False, convert_data=False) or "")
        except AnsibleError as error:
            # Older versions quote the whole template, secrets and all.
            cause = str(error).partition(". String: ")[0]
            raise AnsibleActionFail(f"rendering {name}: {cause}") from None
