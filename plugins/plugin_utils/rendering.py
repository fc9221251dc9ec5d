"""Jinja, which the binary does not have. The command line brings this file along, with the two that it imports."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ansible import template
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from jinja2 import Environment, TemplateSyntaxError

from .quoting import render_yaml
from .vault import found_in, is_encrypted, unnoted, vault_values

# Since ansible-core 2.19, only text that is marked as trusted is rendered.
trust = getattr(template, "trust_as_template", None)


def as_plain_jinja(template: str) -> str:
    """Ansible prints a null as nothing, and drops the line end after a statement. Jinja by itself does neither."""
    try:
        tokens = list(Environment(keep_trailing_newline=True).lex(template))
    except TemplateSyntaxError:
        return template  # Ansible words the error
    forms = {"variable_begin": "{}(", "variable_end": ") | string {}"}
    return "#jinja2:trim_blocks:False\n" + "".join(forms.get(kind, "{}").format(text) for _line, kind, text in tokens)


def render_mako(name: str, text: str, variables: dict[str, Any]) -> str:
    try:
        from mako.template import Template
    except ImportError:
        raise AnsibleActionFail(f"{name} needs the Python package mako; install it for {sys.executable}") from None
    try:
        return str(Template(str(text).removeprefix("\ufeff")).render(**variables))
    except Exception as error:  # a template is Python, and can raise anything
        raise AnsibleActionFail(f"rendering {name}: {type(error).__name__}: {error}") from None


class Renderer:
    """Renders a deployment file and its stacks' templates, with Ansible's variables."""

    def __init__(self, loader: Any, templar: Any, variables: dict[str, Any]):
        self._loader = loader
        self._templar = templar
        # Ansible puts the task's keyword here, over any variable of that name.
        self._variables = {name: value for name, value in variables.items() if name != "environment"}

    def file(self, source: str, context: dict[str, Any] | None) -> str:
        """context is what terraform-worker would give the file, if it is one of the worker's."""
        return self._deployment(source, self.read(source), context)

    def _deployment(self, source: str, text: str, context: dict[str, Any] | None) -> str:
        if not context:
            return render_yaml(source, text, lambda marked: self._render(source, marked, self._variables))
        variables = self._as_worker(context, source, text)
        return render_yaml(source, text, lambda marked: self._render(source, as_plain_jinja(marked), variables))

    def _as_worker(self, context: dict[str, Any], source: str, text: str) -> dict[str, Any]:
        for name in context["defaults"]:
            if name not in self._variables and re.search(rf"\{{\{{[^}}]*\b{name}\b", text):
                Display().warning(
                    f"{source}: {name} is not set, so it is the worker's default, {context['weak'][name]}"
                )
        variables = {**context["weak"], "env": dict(os.environ), **self._variables, **context["given"]}
        # Our playbooks have a variable of this name, which is the file's path.
        if os.path.basename(str(variables.get("deployment"))) == os.path.basename(source):
            del variables["deployment"]
        return variables

    def templates(self, wanted: dict[str, Any]) -> dict[str, dict[str, str]]:
        """Answers the binary's request, by stack and file."""
        return {
            stack: {name: self._template(name, text, own) for name, text in own["texts"].items()}
            for stack, own in wanted.items()
        }

    def _template(self, name: str, text: str, own: dict[str, Any]) -> str:
        # A deployment file itself: that of an earlier commit, or a further one of terraform-worker's.
        if own["style"] == "deployment":
            with unnoted():
                decrypted = self._loader._vault.decrypt(text).decode() if text.startswith("$ANSIBLE_VAULT;") else text
            return self._deployment(name, str.__str__(decrypted).removeprefix("\ufeff"), own["variables"])
        if not name.endswith(".j2"):
            return render_mako(name, text, json.loads(own["ordered"]))
        if own["style"] == "worker":
            variables = {**self._variables, "env": dict(os.environ), **json.loads(own["ordered"])}
            return self._render(name, as_plain_jinja(text.removeprefix("\ufeff")), variables)
        return self._render(name, text, {**self._variables, **own["variables"]})

    def secrets_in(self, given: Any, source: str | None, earlier: Iterable[str] = ()) -> dict[str, Any]:
        """Tells the binary what to mask among all that it is given."""
        values = found_in(given, {*vault_values(self._loader, self._variables), *earlier})
        return {"values": values, "encrypted": is_encrypted(source)}

    def read(self, source: str) -> str:
        if os.path.isdir(source):
            raise AnsibleActionFail(f"{source} is a folder; name the deployment file in it")
        with unnoted():
            decrypted = self._loader.get_real_file(source)
        try:
            return Path(decrypted).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise AnsibleActionFail(f"{source}:{line}: this line is not UTF-8 text; save the file as UTF-8") from None
        finally:
            self._loader.cleanup_tmp_file(decrypted)

    def _render(self, name: str, text: str, variables: dict[str, Any]) -> str:
        templar = self._templar.copy_with_new_env(available_variables=variables, searchpath=[os.path.dirname(name)])
        # What a module returns is marked unsafe, and this text is the user's own template.
        text = str.__str__(text).encode().decode()
        try:
            if trust is not None:
                return str(templar.template(trust(text), escape_backslashes=False) or "")
            return str(templar.do_template(text, escape_backslashes=False, convert_data=False) or "")
        except AnsibleError as error:
            # Older versions quote the whole template, secrets and all.
            cause = str(error).partition(". String: ")[0]
            if "'environment' is undefined" in cause:
                cause += "; Ansible keeps that name for itself, so use another, or set the value under environments"
            raise AnsibleActionFail(f"rendering {name}: {cause}") from None


class CommandLineAction(ActionBase):
    """Answers the request of the tfgate command. Both go through files, so that no callback sees them."""

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        folder = Path(os.environ["TFGATE_RENDER_DIR"])
        request = json.loads((folder / "request.json").read_bytes())
        renderer = Renderer(self._loader, self._templar, task_vars or {})
        answer: dict[str, Any] = {}
        try:
            if "src" in request:
                answer["rendered"] = renderer.file(request["src"], request["context"])
            else:
                answer["rendered"] = renderer.templates(request["templates"])
            answer["secrets"] = renderer.secrets_in(answer, request.get("src"))
        except AnsibleError as error:
            answer["error"] = str(error)
        (folder / "answer.json").write_text(json.dumps(answer))
        return {}
