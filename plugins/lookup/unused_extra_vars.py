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
  sets: {description: "The role's variables that the playbook sets itself.", type: list, elements: str}
  role: {description: The collection's role whose variables the playbook takes too., type: str, version_added: 1.1.0}
"""

EXAMPLES = """
- name: Refuse a misspelt variable
  ansible.builtin.assert:
    that: not query('tfgate.terraform.unused_extra_vars', 'tf_state', 'tf_stacks')
"""

RETURN = """
_raw:
  description: A sentence for each extra variable that nothing uses.
  type: list
"""

import os
from pathlib import Path
from typing import Any

import yaml
from ansible import context
from ansible.plugins.lookup import LookupBase
from ansible.utils.vars import load_extra_vars

from ..plugin_utils import pipeline
from ..plugin_utils.binary import ROOT, ask
from ..plugin_utils.stubs import texts_in


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[str]:
        given = load_extra_vars(self._loader)
        # Where another playbook runs too, a variable may be for that one.
        is_alone = all(map(is_ours, context.CLIARGS.get("args") or [""]))
        in_pipeline = pipeline.is_running()
        question = {
            "_ansible_module_name": "_unused_variables",
            "file": str(options.get("template") or ""),
            # A pipeline gives every playbook a place for its state.
            "takes": [*map(str, terms), *(["tf_state_dir"] if in_pipeline else [])],
            "role_takes": variables_of(options.get("role")),
            "others": [text for text in texts_in(inventory_variables(variables or {})) if "{" in text],
            "values": {str(name): outline(value) for name, value in given.items()},
            "arguments": list(context.CLIARGS.get("extra_vars") or []) if is_alone else [],
            "meant": list(given) if is_alone and in_pipeline else [],
        }
        inventory = inventory_variables(variables or {})
        hidden = [name for name in options.get("sets", []) if name in inventory and name not in given]
        passed_over = [f"This playbook would pass over the inventory's {name}; give it with -e." for name in hidden]
        return [*ask(question)["complaints"], *passed_over]


def is_ours(playbook: str) -> bool:
    path = Path(os.path.realpath(playbook))
    return playbook.startswith("tfgate.terraform.") or path.parent == ROOT / "playbooks" or path == ROOT / "site.yml"


def inventory_variables(variables: dict[str, Any]) -> dict[str, Any]:
    """Those of the host, before any Jinja. The playbook's own are not among them."""
    own = variables["hostvars"].raw_get(variables["inventory_hostname"])
    return {name: value for name, value in own.items() if name not in ("vars", "hostvars")}


def outline(value: Any) -> Any:
    """A value's texts, and whether it is one. No vault is opened for this."""
    return str(value) if isinstance(value, str) else list(texts_in(value))


def variables_of(role: str | None) -> list[str]:
    if not role:
        return []
    specs = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())
    return [name for name in specs["argument_specs"]["main"]["options"] if not name.startswith("tf_")]
