# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Finds the tf_ variables on the command line that a playbook would ignore."""

from __future__ import annotations

DOCUMENTATION = """
name: unused_extra_vars
short_description: Find the tf_ variables on the command line that a playbook would ignore
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - The collection's playbooks refuse to run with these, since a misspelt C(tf_environments) would select everything.
options:
  _terms:
    description: The variables that the playbook takes.
  template: {description: A file whose Jinja may use further ones., type: str}
"""

EXAMPLES = """
- name: Refuse a misspelt variable
  ansible.builtin.assert:
    that: not query('tfgate.terraform.unused_extra_vars', 'tf_state', 'tf_stacks')
"""

RETURN = """
_raw:
  description: A sentence for each extra variable that starts with C(tf_) and is not taken.
  type: list
"""

import re
import subprocess
from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase
from ansible.utils.vars import load_extra_vars

from ..plugin_utils.binary import binary_for, local_platform


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[str]:
        template = Path(options.get("template") or "")
        # A missing template is for its own reader to report.
        used = re.findall(r"\w+", template.read_text(errors="replace")) if template.is_file() else []
        unused = sorted(set(map(str, load_extra_vars(self._loader))) - {*terms, *used})
        return [complaint(name, terms) for name in unused if name.startswith("tf_")]


def complaint(name: str, known: list[str]) -> str:
    command = [str(binary_for(local_platform())), "--internal-near", name, *known]
    near = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    hint = f"did you mean {near}?" if near else f"it takes {', '.join(known)}."
    return f"This playbook has no variable {name}; {hint}"
