# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Finds the variables on the command line that a playbook would ignore."""

from __future__ import annotations

DOCUMENTATION = """
name: unused_extra_vars
short_description: Find the variables on the command line that a playbook would ignore
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - The collection's playbooks refuse to run with these, since a misspelt C(tf_environments) would select everything.
options:
  _terms:
    description: The variables that the playbook takes.
  template: {description: A file whose Jinja may use further ones., type: str}
  role: {description: The collection's role whose variables the playbook takes too., type: str, version_added: 1.1.0}
"""

EXAMPLES = """
- name: Refuse a misspelt variable
  ansible.builtin.assert:
    that: not query('tfgate.terraform.unused_extra_vars', 'tf_state', 'tf_stacks')
"""

RETURN = """
_raw:
  description: A sentence for each extra variable that starts with C(tf_) and is not taken, or is a slip for one.
  type: list
"""

import re
import subprocess
from pathlib import Path
from typing import Any

import yaml
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display
from ansible.utils.vars import load_extra_vars

from ..plugin_utils.binary import ROOT, binary_for, local_platform

PREFIX = re.compile(r"^(tf|terraform_stacks|terraform_gitops|terraform)_")
FIRST_NAME_IN_JINJA = re.compile(r"\{\{[\s(]*(\w+)")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[str]:
        template = Path(options.get("template") or "")
        # A missing template is for its own reader to report.
        text = template.read_text(errors="replace") if template.is_file() else ""
        given = {str(name): value for name, value in load_extra_vars(self._loader).items()}
        known = [*terms, *variables_of(options.get("role"))]
        used = re.findall(r"\w+", " ".join(re.findall(r"\{[{%].*?[%}]\}", f"{text} {given}", re.DOTALL)))
        used += re.findall(r"\btf_\w+", text)
        unfilled = sorted(set(FIRST_NAME_IN_JINJA.findall(text)) - {*given, *(variables or {})})
        complaints = []
        for name in sorted(given.keys() - {*known, *used}):
            # A file of variables may serve other playbooks too. What is typed as NAME=VALUE is text.
            is_typed = isinstance(given[name], str)
            meant = slip_for(name, known) if is_typed or PREFIX.match(name) else ""
            if meant:
                complaints.append(f"This playbook has no variable {name}; did you mean {meant}?")
            elif name.startswith("tf_"):
                complaints.append(f"This playbook has no variable {name}; it takes {', '.join(terms)}.")
            elif is_typed and (meant := near(name, unfilled)):
                Display().warning(f"{template.name} does not use the variable {name}; did you mean {meant}?")
        return complaints


def variables_of(role: str | None) -> list[str]:
    if not role:
        return []
    specs = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())
    return [name for name in specs["argument_specs"]["main"]["options"] if not name.startswith("tf_")]


def slip_for(name: str, known: list[str]) -> str:
    """Finds the known name that differs in its prefix alone or, if there is a prefix, by a few letters too."""
    by_stem = {PREFIX.sub("", each): each for each in reversed(known)}
    stem = PREFIX.sub("", name)
    return by_stem.get(near(stem, list(by_stem)) if stem != name else stem, "")


def near(name: str, known: list[str]) -> str:
    if not known:
        return ""
    command = [str(binary_for(local_platform())), "--internal-near", name, *known]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
