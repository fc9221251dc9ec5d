# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""The resources of the Ansible provider, with the options of cloud.terraform's plugin."""

from __future__ import annotations

DOCUMENTATION = """
name: terraform_provider
short_description: Take hosts and groups from the ansible_host and ansible_group resources of projects
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - It runs the files of C(cloud.terraform.terraform_provider), and needs no provider installed.
  - Resources that name one host are merged, unless their variables differ.
  - Sensitive variables stay out, with a warning.
  - A state that is missing or cannot be read ends the run.
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin: {description: This plugin's name., required: true, choices: [tfgate.terraform.terraform_provider]}
  project_path: {description: "A project's folder or a list of them, from the current folder.", type: raw, default: .}
  state_file: {description: "A state file to read in place of the backend, relative to each project.", type: str}
  workspace: {description: The workspace. By default the one that is selected in the project., type: str}
  search_child_modules: {description: Take the resources in modules too., type: bool, default: true}
  binary_path: {description: "The program to run. By default C(terraform), else C(tofu).", type: str}
"""

EXAMPLES = """
plugin: tfgate.terraform.terraform_provider
project_path: [network, compute]
"""

from typing import Any

from ..plugin_utils.inventory import StateInventory


class InventoryModule(StateInventory):
    NAME = "tfgate.terraform.terraform_provider"
    OPTIONS = ("project_path", "state_file", "workspace", "search_child_modules", "binary_path")

    def query(self, path: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if isinstance(arguments["project_path"], str):
            arguments["project_path"] = [arguments["project_path"]]
        return super().query(path, arguments)
