# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The hosts of a deployment."""

from __future__ import annotations

DOCUMENTATION = """
name: stacks
short_description: Take hosts from the states of a deployment's stacks
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - Each machine of AWS, Google and Azure is a host, and so is each C(ansible_host) resource. O(hosts) adds more.
  - Hosts are in the groups C(env_NAME) and C(stack_NAME), and have C(tfgate_environment) and C(tfgate_stack).
    A machine also has C(tfgate_resource), and C(tfgate_attributes) without the sensitive ones.
  - A state that cannot be read ends the run.
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin: {description: This plugin's name., required: true, choices: [tfgate.terraform.stacks]}
  src: {description: "The deployment file, relative to this one.", type: str, required: true}
  environments: {description: "Only these environments, with the global stacks.", type: list, elements: str}
  stacks: {description: Only these stacks., type: list, elements: str}
  hosts:
    description:
      - For each group, C(STACK.outputs.NAME) or a list of those.
      - The output is an address, a list of them, or a map of names to addresses or to variables.
    type: dict
    default: {}
  name_by_environment:
    description: Put a host's environment before its name, as in C(prod.web1). Without it, no two may share a name.
    type: bool
    default: false
  vars: {description: "Variables for the deployment file's Jinja. Extra variables beat them.", type: dict, default: {}}
  base_path: {description: Where the deployment file's relative paths start., type: str}
  state_dir: {description: Where the stacks with no backend keep their state., type: str}
  worker_options: {description: "For a terraform-worker file, what it took from its command line.", type: dict}
  runway_tags: {description: "For a file of Runway's, the tags that a module must have.", type: list, elements: str}
  realm_destination: {description: "For a realm, the folder that the utility wrote into.", type: str}
  binary_path: {description: "The program to run. By default C(terraform), else C(tofu).", type: str}
  max_parallel: {description: How many states are read at once., type: int, default: 4}
"""

EXAMPLES = """
plugin: tfgate.terraform.stacks
src: deployment.yml
environments: [dev]
hosts:
  web: compute.outputs.hosts
keyed_groups:
  - {key: tfgate_attributes.tags.Role, prefix: role}
"""

import os
from typing import Any

from ansible.utils.vars import load_extra_vars

from ..plugin_utils.deployment_query import ask_about
from ..plugin_utils.inventory import StateInventory
from ..plugin_utils.rendering import Renderer


class InventoryModule(StateInventory):
    NAME = "tfgate.terraform.stacks"
    OPTIONS = (
        "src",
        "environments",
        "stacks",
        "hosts",
        "name_by_environment",
        "base_path",
        "state_dir",
        "worker_options",
        "runway_tags",
        "realm_destination",
        "binary_path",
        "max_parallel",
    )

    def query(self, path: str, arguments: dict[str, Any]) -> dict[str, Any]:
        for name in ("src", "base_path"):
            if arguments[name]:
                folder = os.path.dirname(os.path.abspath(path))
                arguments[name] = os.path.normpath(os.path.join(folder, os.path.expanduser(arguments[name])))
        arguments["hosts"] = {
            group: [named] if isinstance(named, str) else named for group, named in arguments["hosts"].items()
        }
        variables = {**self.get_option("vars"), **load_extra_vars(self.loader)}
        return ask_about(Renderer(self.loader, self.templar, variables), arguments)
