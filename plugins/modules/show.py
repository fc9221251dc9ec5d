# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The action plugin does the work. This is the ansible-doc page.

from __future__ import annotations

DOCUMENTATION = r"""
module: show
short_description: Print a summary as plain text
version_added: 1.1.0
author: The tfgate authors (@tfgate)
description:
  - M(ansible.builtin.debug) would print a table in quotes, with its line ends escaped.
attributes:
  check_mode: {description: It changes nothing., support: full}
options:
  text: {description: "A text, or a list of lines.", type: raw, required: true}
  failure: {description: Then fail with this message., type: str}
"""

EXAMPLES = r"""
- name: Show the stacks
  tfgate.terraform.show:
    text: "{{ shop.brief }}"
"""
