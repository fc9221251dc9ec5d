"""Runs the module terraform_output on the controller."""

from __future__ import annotations

import json
import subprocess
import tempfile
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.binary import binary_for, local_platform
from ..plugin_utils.binary_action import plain

DOCUMENTATION = """
name: tf_output
short_description: Read outputs in a Terraform or OpenTofu state
version_added: 1.0.0
author: The tfgate authors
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


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        envelope = {
            "_ansible_module_name": "terraform_output",
            "_ansible_check_mode": bool((variables or {}).get("ansible_check_mode")),
        }
        if not terms:
            return [read({**options, **envelope})["outputs"]]
        return [read({**options, **envelope, "name": term})["value"] for term in terms]


def read(arguments: dict[str, Any]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(plain(arguments), file)
        file.flush()
        answer = subprocess.run([binary_for(local_platform()), file.name], stdout=subprocess.PIPE, check=True)
    result = json.loads(answer.stdout)
    if result.get("failed"):
        raise AnsibleLookupError(result["msg"])
    return result
