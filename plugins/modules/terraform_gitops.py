# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The action plugin does the work. This is the ansible-doc page, and the argument spec that the binary enforces.

from __future__ import annotations

DOCUMENTATION = r"""
module: terraform_gitops
short_description: One unattended, scheduled run of a deployment
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Runs the command under the file's key C(gitops), or that of a terracd file, unless the run is not due or another is under way.
  - It sleeps the jitter, takes the lock, keeps the record, pushes the metrics and calls the hook.
attributes:
  check_mode:
    description: Plans, even if the run is not due. It runs no hook, writes no record and pushes nothing.
    support: full
  diff_mode:
    description: Prints each stack's readable plan.
    support: full
options:
  src:
    description: The deployment file, on the controller. It is rendered with Jinja and the task's variables.
    type: str
    required: true
  state:
    description: Overrides the file's command. V(present) applies, V(absent) destroys and V(planned) plans.
    type: str
    choices: [present, absent, planned]
  base_path: {description: "Where the file's relative paths start. By default, the file's folder.", type: path}
  environments: {description: Only these environments. Each selection has a record of its own., type: list, elements: str}
  stacks: {description: "Only these stacks, by name or id.", type: list, elements: str}
  only_changed:
    description:
      - Skip each stack that nothing can have touched since its last real run. A skip cannot see drift.
      - Only the command C(apply) skips anything.
    type: bool
    default: false
    version_added: 1.1.0
  max_skip_age:
    description: Skip no stack whose last real run is older than this duration.
    type: str
    default: 24h
    version_added: 1.1.0
  max_parallel: {description: How many stacks run at once., type: int, default: 4}
  keep_workdirs: {description: Leave a copy of each stack in which plain C(terraform) works., type: bool, default: false}
  work_dir: {description: "Where data folders, copies, clones and providers are kept.", type: path}
  state_dir: {description: "Where the run record is kept, and the state of stacks with no backend.", type: path}
  worker_options: {description: "For a terraform-worker file, what the worker took from its command line.", type: dict}
  runway_tags: {description: "For a file of Runway's, the tags that a module must have.", type: list, elements: str}
  realm_destination: {description: "For a realm, the folder that the utility wrote into.", type: path}
  hide_sensitive_outputs: {description: Leave the values of sensitive outputs out of the registered result too., type: bool, default: false}
  binary_path: {description: "The program to run. By default the one that the project is run with; otherwise C(terraform), else C(tofu).", type: path}
"""

EXAMPLES = r"""
- name: Apply, if that is due
  tfgate.terraform.terraform_gitops:
    src: shop/deployment.yml
  register: iteration

- name: Say how it went
  ansible.builtin.debug:
    msg: "{{ iteration.outcome.result }}"
"""

RETURN = r"""
outcome:
  description: How the run ended.
  returned: once the file is read
  type: dict
  contains:
    result: {description: "One of success, failure and skip.", type: str}
    pending_changes: {description: "Changes that are planned and not applied, or null if the run cannot tell.", type: int}
stacks:
  description: As M(tfgate.terraform.terraform_stacks) returns them. Empty if the run is skipped.
  returned: with RV(outcome)
  type: dict
summary:
  description: A table of the stacks, or the reason for skipping the run.
  returned: with RV(outcome)
  type: str
notes:
  description: What went wrong with a hook or with the push of metrics.
  returned: with RV(outcome)
  type: list
  elements: str
log:
  description: The summary, the notes and the result, as lines. A skipped run has one.
  returned: with RV(outcome)
  type: list
  elements: str
brief:
  description: As RV(log), in one text, with only the outputs that change.
  returned: once the file is read
  type: str
"""
