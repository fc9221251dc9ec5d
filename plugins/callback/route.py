# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Routes the tasks of the modules that tfgate replaces to tfgate."""

from __future__ import annotations

DOCUMENTATION = """
name: route
type: aggregate
short_description: Run community.general.terraform and cloud.terraform tasks with tfgate
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Hands the tasks of C(community.general.terraform) and of the C(cloud.terraform) modules to tfgate's, unedited.
  - The collection that a task names must still be installed, since Ansible reads the playbook first.
requirements:
  - Enabled in C(callbacks_enabled) or C(ANSIBLE_CALLBACKS_ENABLED)
"""

EXAMPLES = """
# ANSIBLE_CALLBACKS_ENABLED=tfgate.terraform.route ansible-playbook site.yml
"""

import importlib

from ansible.plugins.callback import CallbackBase

# The controller does not import the action plugin of a task that is routed.
from ..plugin_utils import hiding, stubs  # noqa: F401

REPLACED = {
    "community.general": ["terraform"],
    "cloud.terraform": ["terraform", "terraform_output", "plan_stash"],
}


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "tfgate.terraform.route"
    CALLBACK_NEEDS_ENABLED = True

    def v2_playbook_on_start(self, playbook: object) -> None:
        for collection, modules in REPLACED.items():
            try:
                package = importlib.import_module(f"ansible_collections.{collection}")
            except ImportError:
                continue
            # Ansible has no public way to do this. It is the collection's meta/runtime.yml, as loaded.
            routes = package._collection_meta.setdefault("plugin_routing", {}).setdefault("modules", {})
            for module in modules:
                routes.setdefault(module, {})["action_plugin"] = f"tfgate.terraform.{module}"
