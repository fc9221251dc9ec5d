# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Runs the module terraform_output on the controller."""

from __future__ import annotations

DOCUMENTATION = """
name: tf_output
short_description: Read outputs in a Terraform or OpenTofu state
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Reads outputs on the controller, as M(tfgate.terraform.terraform_output) does, and takes that module's options.
options:
  _terms:
    description: The names of the outputs. With none, all outputs are returned, as one dictionary.
  project_path: {description: The root module., type: str}
  state_file: {description: Read this state file in place of the backend., type: str}
  workspace: {description: The workspace., type: str}
  binary_path: {description: The program to run., type: str}
"""

EXAMPLES = """
- name: Show an output
  ansible.builtin.debug:
    msg: "{{ lookup('tfgate.terraform.tf_output', 'addresses', project_path='infra') }}"
"""

RETURN = """
_raw:
  description: The value of each output named, or one dictionary of C({value, type, sensitive}) by name.
  type: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.binary import ask
from ..plugin_utils.binary_action import plain


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        envelope = {
            "_ansible_module_name": "terraform_output",
            "_ansible_check_mode": bool((variables or {}).get("ansible_check_mode")),
        }
        if not terms:
            return [ask(plain({**options, **envelope}))["outputs"]]
        return [ask(plain({**options, **envelope, "name": term}))["value"] for term in terms]
