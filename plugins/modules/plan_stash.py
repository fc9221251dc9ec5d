# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The action plugin does the work. This is the ansible-doc page, and the argument spec that the binary enforces.

from __future__ import annotations

DOCUMENTATION = r"""
module: plan_stash
short_description: Carry a plan file between the jobs of an AWX workflow
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Puts a plan file into the run's statistics as base64, as C(set_stats) does, or writes such a value back to a file.
  - A plan holds secrets in clear, and whoever can read the job's artifacts can read them. The task's own result is not logged.
  - It takes every option of C(cloud.terraform.plan_stash).
attributes:
  check_mode:
    description: Writes no file.
    support: full
options:
  path:
    description: The plan file.
    type: path
    required: true
  state:
    description: V(stash) reads the file, and V(load) writes it.
    type: str
    choices: [stash, load]
    default: stash
  var_name:
    description: The name to stash the plan under, or the variable to load it from.
    type: str
    default: terraform_plan
  binary_data:
    description: With O(state=load), the base64 itself, in place of O(var_name).
    type: str
  per_host:
    description: Keep the statistic for each host, not for the whole run.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Stash the plan, in the job that plans
  tfgate.terraform.plan_stash:
    path: infra/change.tfplan
  register: stashed

- name: Load it, in the job that applies
  tfgate.terraform.plan_stash:
    path: infra/approved.tfplan
    state: load
  vars:
    # AWX sets this variable by itself.
    terraform_plan: "{{ stashed.ansible_stats.data.terraform_plan }}"
"""

RETURN = r"""
ansible_stats:
  description: The statistics, with the plan under C(data) and O(var_name).
  returned: with O(state=stash)
  type: dict
"""
