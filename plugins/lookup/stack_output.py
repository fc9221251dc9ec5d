# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Reads the outputs of a deployment's stacks, on the controller."""

from __future__ import annotations

DOCUMENTATION = """
name: stack_output
short_description: Read outputs in the states of a deployment's stacks
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - A missing output is an error. In check mode, one that is declared and not yet applied is a stub, with a warning.
  - A sensitive output is returned as it is. A task of yours that prints its result needs C(no_log).
options:
  _terms:
    description: Each is C(STACK.outputs.NAME), which may go on with keys and indexes.
    required: true
  src: {description: "The deployment file. It is rendered with the task's variables.", type: str, required: true}
  environments: {description: "Where to look for a stack that is given by name, not by id.", type: list, elements: str}
  base_path: {description: Where the deployment file's relative paths start., type: str}
  state_dir: {description: Where the stacks with no backend keep their state., type: str, vars: [name: tf_state_dir]}
  worker_options: {description: "For a terraform-worker file, what it took from its command line.", type: dict}
  runway_tags: {description: "For a file of Runway's, the tags that a module must have.", type: list, elements: str}
  realm_destination: {description: "For a realm, the folder that the utility wrote into.", type: str}
  binary_path: {description: "The program to run. By default C(terraform), else C(tofu).", type: str}
  max_parallel: {description: How many states are read at once., type: int, default: 4}
"""

EXAMPLES = """
- name: Show an output
  ansible.builtin.debug:
    msg: "{{ lookup('tfgate.terraform.stack_output', 'dev/app.outputs.url', src='shop/deployment.yml') }}"
"""

RETURN = """
_raw:
  description: The value of each output.
  type: list
"""

import os
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.deployment_query import ask_about
from ..plugin_utils.rendering import Renderer

OPTIONS = (
    "src",
    "environments",
    "base_path",
    "state_dir",
    "worker_options",
    "runway_tags",
    "realm_destination",
    "binary_path",
    "max_parallel",
)


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        if unknown := sorted(set(options) - set(OPTIONS)):
            raise AnsibleLookupError(f"stack_output has no option {unknown[0]}; it has {', '.join(OPTIONS)}")
        variables = variables or {}
        self.set_options(var_options=variables, direct=options)
        arguments = {name: self.get_option(name) for name in OPTIONS}
        source = self.find_file_in_search_path(variables, "templates", arguments["src"], ignore_missing=True)
        if not source:
            raise AnsibleLookupError(f"there is no deployment file {arguments['src']}")
        arguments |= {
            "src": os.path.abspath(source),
            "state_dir": self._templar.template(arguments["state_dir"]),
            "references": terms,
            "_ansible_module_name": "_stack_output",
            "_ansible_check_mode": bool(variables.get("ansible_check_mode")),
        }
        return ask_about(Renderer(self._loader, self._templar, variables), arguments)["values"]
