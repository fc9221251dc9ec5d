# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

"""Gives the path of the tfgate binary."""

from __future__ import annotations

DOCUMENTATION = """
name: binary
short_description: Give the path of the tfgate binary on the controller
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - It is built first if the collection has none for this platform. The playbook C(tfgate.terraform.command) copies it.
"""

EXAMPLES = """
- name: Check a deployment file
  ansible.builtin.command:
    argv: ["{{ lookup('tfgate.terraform.binary') }}", validate, deployment.yml]
  changed_when: false
"""

RETURN = """
_raw:
  description: The path.
  type: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.binary import binary_for, local_platform


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[str]:
        return [str(binary_for(local_platform()))]
