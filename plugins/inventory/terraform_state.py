# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The machines in one state, with the options of cloud.terraform's plugin."""

from __future__ import annotations

DOCUMENTATION = """
name: terraform_state
short_description: Take hosts from the machines in a state
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - It runs the files of C(cloud.terraform.terraform_state). A host's variables are its attributes that are no secret.
  - Machines that would share a name each get their key, or their whole address, added to it.
  - A state that is missing or cannot be read ends the run.
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin: {description: This plugin's name., required: true, choices: [tfgate.terraform.terraform_state]}
  backend_type: {description: "The backend's type, or V(cloud).", type: str, required: true}
  backend_config: {description: The backend's settings., type: dict}
  backend_config_files: {description: "Files of settings, which beat O(backend_config).", type: list, elements: path}
  workspace: {description: The workspace., type: str, default: default, env: [name: TF_WORKSPACE]}
  search_child_modules: {description: "Take the machines in modules too. By default not, with a warning.", type: bool}
  binary_path: {description: "The program to run. By default C(terraform), else C(tofu).", type: str}
  provider_mapping:
    description: Further types of machine, each with C(provider_name) and C(types).
    type: list
    elements: dict
    default: []
  hostnames:
    description:
      - Ways to name a host, of which the first that gives a name counts. By default it is C(TYPE_NAME).
      - Each is an attribute, C(tag:KEY), C(tag:KEY=VALUE), or a dictionary of C(name), C(prefix) and C(separator).
    type: list
    elements: raw
    default: []
"""

EXAMPLES = """
plugin: tfgate.terraform.terraform_state
backend_type: s3
backend_config: {bucket: acme-state, key: web.tfstate, region: eu-west-1}
hostnames: ["tag:Name"]
compose: {ansible_host: public_ip}
"""

from ..plugin_utils.inventory import StateInventory


class InventoryModule(StateInventory):
    NAME = "tfgate.terraform.terraform_state"
    OPTIONS = (
        "backend_type",
        "backend_config",
        "backend_config_files",
        "workspace",
        "search_child_modules",
        "binary_path",
        "provider_mapping",
        "hostnames",
    )
