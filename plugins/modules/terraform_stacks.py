# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The action plugin does the work. This is the ansible-doc page, and the argument spec that the binary enforces.

from __future__ import annotations

DOCUMENTATION = r"""
module: terraform_stacks
short_description: Run many dependent Terraform or OpenTofu projects from one deployment file
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Runs the stacks in the order of their dependencies, side by side where it can, and wires outputs to inputs.
  - Without O(plan_dir) it runs to the end, unattended.
  - With O(plan_dir) approval goes in rounds. A stack whose inputs are about to change is deferred to the next one.
  - The file may be tfgate's, terraform-worker's, the realm utility's, Runway's or terracd's.
attributes:
  check_mode:
    description: Plans one round, and changes no infrastructure, state or workspace. It may write O(plan_dir).
    support: full
  diff_mode:
    description: Prints each stack's readable plan.
    support: full
options:
  src:
    description: The deployment file, on the controller. It is rendered with Jinja and the task's variables.
    type: str
    required: true
  base_path:
    description: Where the file's relative paths start, on the host that runs the task. By default, the file's folder.
    type: path
  state:
    description: V(present) applies, V(absent) destroys in reverse order, and V(planned) saves a round to O(plan_dir).
    type: str
    choices: [present, absent, planned]
    default: present
  destroy:
    description: With O(state=planned), plan the destruction.
    type: bool
    default: false
  environments:
    description:
      - Only these environments, with the global stacks. A destroy leaves the global stacks.
      - Here and in O(stacks), an empty string or list is refused. An unattended destroy must name its environments.
      - A global stack's plan may delete or replace only if O(stacks) names it, or no environment is left out.
    type: list
    elements: str
  stacks:
    description: Only these stacks, by name or id. V(*) matches any text, here and in O(environments). V(net+) adds its dependents, and V(+app) what it needs. The others' outputs are read from state.
    type: list
    elements: str
  plan_dir:
    description:
      - The folder of a round, relative to O(base_path). It holds secrets in clear, until a successful apply removes the round.
      - Check mode writes a round. One that O(state=planned) saved is checked instead, and fails if it is out of date.
    type: path
  plan_digest:
    description: Apply the round only if its RV(digest) is this one.
    type: str
  cover_previews:
    description:
      - When a round is saved, let its digest cover the previews of the deferred stacks too.
      - The apply then goes on into each whose files, settings and state are as previewed, and whose plan has the same actions on the same addresses.
    type: bool
    default: false
    version_added: 2.0.0
  require_digest:
    description: Refuse to apply a round without O(plan_digest), so that a forgotten O(state=planned) applies nothing.
    type: bool
    default: false
    version_added: 1.1.0
  report:
    description: A report to write, relative to O(base_path). Its name ends in C(.md), C(.html) or C(.json).
    type: path
    version_added: 1.1.0
  fail_on_changes:
    description: Fail a dry run, or O(state=planned), if anything would change, or a removed stack has resources. The message tells drift from code that is not applied.
    type: bool
    default: false
    version_added: 1.1.0
  only_changed:
    description:
      - Skip each stack that nothing can have touched since its last real run. A skip cannot see drift.
      - A destroy, and a dry run with O(fail_on_changes), skip nothing.
    type: bool
    default: false
    version_added: 1.1.0
  max_skip_age:
    description: Skip no stack whose last real run is older than this duration.
    type: str
    default: 24h
    version_added: 1.1.0
  max_parallel:
    description: How many stacks run at once.
    type: int
    default: 4
  keep_workdirs:
    description: Leave a copy of each stack in which plain C(terraform) works. It holds the variables, secrets too.
    type: bool
    default: false
  work_dir:
    description: Where data folders, copies, clones and providers are kept. By default C(.tfgate) in O(base_path).
    type: path
  state_dir:
    description: Where the stacks with no backend keep their state. By default C(.tfgate/state) in O(base_path), which is refused where E(CI) is set.
    type: path
  worker_options:
    description: For a terraform-worker file, what the worker took from its command line, such as C(deployment).
    type: dict
  runway_tags:
    description: For a file of Runway's, run only the modules that have every one of these tags.
    type: list
    elements: str
    version_added: 2.0.0
  realm_destination:
    description: For a file of the realm utility's, the folder that the utility wrote into. A path with C(../) starts there.
    type: path
    version_added: 2.0.0
  hide_sensitive_outputs:
    description: Leave the values of sensitive outputs out of the registered result too. No callback or log gets them anyway.
    type: bool
    default: false
  binary_path:
    description: The program to run. By default the one that the project is run with; otherwise C(terraform), else C(tofu).
    type: path
"""

EXAMPLES = r"""
- name: Plan a round for dev
  tfgate.terraform.terraform_stacks:
    src: shop/deployment.yml
    environments: [dev]
    state: planned
    plan_dir: plans
  register: round

- name: Apply exactly that round
  tfgate.terraform.terraform_stacks:
    src: shop/deployment.yml
    environments: [dev]
    plan_dir: plans
    plan_digest: "{{ round.digest }}"

- name: Run everything to the end, unattended
  tfgate.terraform.terraform_stacks:
    src: shop/deployment.yml
  register: shop

- name: Use an output
  ansible.builtin.debug:
    msg: "{{ shop.stacks['dev/app'].outputs.url.value }}"
"""

RETURN = r"""
stacks:
  description: Each selected or retired stack, and each orphan, by id. An id is C(ENV/NAME), or C(NAME) for a global stack or with no environments.
  returned: once the stacks are assembled
  type: dict
  contains:
    status: {description: "One of unchanged, ready, applied, deferred, failed, blocked, skipped, retired and orphaned.", type: str}
    changed: {description: Whether the stack changed or would change., type: bool}
    outputs: {description: "As M(tfgate.terraform.terraform) returns them.", type: dict}
    plan: {description: "As M(tfgate.terraform.terraform) returns it, or null. A deferred stack's is a preview.", type: dict}
    msg: {description: The reason for the status., type: str}
    state_address: {description: Where its state is., type: str}
    written: {description: "For a stack that runs in a copy, the absolute paths of what runs have written there.", type: list, elements: str}
    workdir: {description: "The copy that is left, with O(keep_workdirs).", type: str}
deferred:
  description: The ids of the stacks that need another round.
  returned: once the stacks are assembled
  type: list
  elements: str
digest:
  description: Covers every saved plan, the files that it can run, its env and the outputs that it took. Null without O(plan_dir).
  returned: once the stacks are assembled
  type: str
summary:
  description: A table of the stacks, and their outputs with sensitive ones masked.
  returned: once the stacks are assembled
  type: str
brief:
  description: As RV(summary), with only the outputs that change.
  returned: once the stacks are assembled
  type: str
drift:
  description: What has changed outside Terraform and matters to a plan, as C({stack, address, action}).
  returned: once the stacks are assembled
  type: list
  elements: dict
hosts:
  description:
    - The machines that were created or replaced, or would be, as C({name, address, stack, resource, action}).
    - C(name) is the one that the inventory plugin C(tfgate.terraform.stacks) gives it.
  returned: once the stacks are assembled
  type: list
  elements: dict
"""
