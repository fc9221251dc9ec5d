# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The action plugin does the work. This is the ansible-doc page, and the argument spec that the binary enforces.

from __future__ import annotations

DOCUMENTATION = r"""
module: terraform
short_description: Plan, apply or destroy a Terraform or OpenTofu project
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Plans the project, asks the gate (O(check_destroy), O(forbid) and O(policies)), and applies that very plan.
  - In check mode nothing is applied, and RV(outputs) holds the planned values, with typed stubs for unknown ones.
  - It takes every option of C(community.general.terraform) and C(cloud.terraform.terraform).
  - Init runs when it is needed, and only then.
requirements:
  - Terraform 0.13 or later, or OpenTofu, on the host that runs the task
attributes:
  check_mode:
    description: Changes no infrastructure, state or workspace. It may initialise the project and write O(plan_file).
    support: full
  diff_mode:
    description: Prints Terraform's readable plan, with secrets masked.
    support: full
options:
  project_path:
    description: The root module.
    type: path
    required: true
  state:
    description:
      - V(present) applies, V(absent) destroys, and V(planned) saves a plan to O(plan_file).
    type: str
    choices: [present, absent, planned]
    default: present
  destroy:
    description: With O(state=planned), plan the destruction.
    type: bool
    default: false
  plan_file:
    description:
      - With O(state=planned), where to save the plan. Relative to the project. A plan holds secrets in clear.
      - Otherwise, the plan to apply. It must have been made for this project, backend, workspace, variables, scripts and direction.
      - Check mode writes the file. One that O(state=planned) saved is checked instead, and fails if it is out of date.
    type: path
  plan_digest:
    description: Apply O(plan_file) only if its SHA-256 is this one, as RV(plan.digest) gave it.
    type: str
  variables:
    description:
      - Values of input variables, passed whole and never evaluated. They beat C(TF_VAR_*) and auto-loaded files.
      - A string for a list, map or object variable is read as HCL.
    type: dict
  variables_files:
    description: Files of variables, relative to the project. One that gives a variable another value than O(variables) is refused.
    type: list
    elements: path
    aliases: [variables_file]
  complex_vars:
    description: Changes no value, since structure is always passed whole.
    type: bool
    default: false
  output_stubs:
    description: Output names with the value to return while the real one is unknown. A stub never reaches state.
    type: dict
  hide_sensitive_outputs:
    description: Leave the values of sensitive outputs out of the registered result too. No callback or log gets them anyway.
    type: bool
    default: false
  structured_diff:
    description:
      - Also return C(diff.before) and C(diff.after), as C(community.general.terraform) does.
      - C(--diff) prints these above the readable plan, so turn it off if no task reads them.
    type: bool
    default: true
  workspace:
    description:
      - The workspace, created if it is missing. By default C(TF_WORKSPACE), else C(default). The two must not differ.
      - The selection in the project is left as it is. If that is not C(default), the task must name a workspace.
    type: str
  purge_workspace:
    description: With O(state=absent), delete the workspace afterwards. C(default) is never deleted.
    type: bool
    default: false
  state_file:
    description: The state file of the local backend, relative to the project.
    type: path
  backend_config:
    description: Settings for the project's backend block. They never show in a process's arguments.
    type: dict
  backend_config_files:
    description: Files of backend settings, relative to the project. One that disagrees with O(backend_config) is refused.
    type: list
    elements: path
  init_reconfigure:
    description: When the backend has changed, use the new one as it is.
    type: bool
    default: false
  init_migrate_state:
    description: When the backend has changed, move the state there, and close the old address. A destination that has another state is refused, and so is a first run that has nothing to move.
    type: bool
    default: false
  force_init:
    description: Accepted and without effect, since the project always ends up initialised as asked.
    type: bool
    default: false
  overwrite_init:
    description: Accepted and without effect, like O(force_init).
    type: bool
    default: true
  provider_upgrade:
    description: Always run C(init -upgrade).
    type: bool
    default: false
  plugin_paths:
    description: Take providers only from these folders (C(-plugin-dir)).
    type: list
    elements: path
  data_dir:
    description:
      - A private C(TF_DATA_DIR), relative to the project. By default the inherited one, else C(.terraform).
      - Give each backend its own, so that tasks on one project run side by side.
    type: path
  binary_path:
    description: The program to run, or its name on C(PATH). By default the one that the project is run with; otherwise C(terraform), else C(tofu).
    type: path
  check_destroy:
    description: Refuse a plan that deletes a resource. Replacements are allowed.
    type: bool
    default: false
  forbid:
    description:
      - Refuse a plan that does these things. A replacement is a delete and a create.
      - The rules in the project's C(*.terracd-fo.yml) files are added.
    type: list
    elements: dict
    suboptions:
      address:
        description: A resource or module address, which covers its instances at every level. C(*) matches any text.
        type: str
        required: true
      operations:
        description: What to refuse. By default, all of them. V(invoke) is the call of an C(action) block.
        type: list
        elements: str
        choices: [create, update, delete, invoke]
      provider:
        description: Only resources of this provider, such as C(aws) or C(hashicorp/aws).
        type: str
  policies:
    description:
      - Folders of Rego, relative to the project. The program C(conftest) judges each plan's JSON by them, in all namespaces.
      - A denial refuses the plan, and a warning warns. A policy that cannot run is an error.
    type: list
    elements: path
    version_added: 1.1.0
  report:
    description: A report to write, relative to the project. Its name ends in C(.md), C(.html) or C(.json).
    type: path
    version_added: 1.1.0
  fail_on_changes:
    description: Fail a dry run, or O(state=planned), if anything would change. The message tells drift from code that is not applied.
    type: bool
    default: false
    version_added: 1.1.0
  retry:
    description:
      - After one of these errors, plan, ask the gate and apply again. A saved plan is applied again only if it has changed nothing.
    type: dict
    version_added: 1.1.0
    suboptions:
      errors: {description: "Regular expressions, one of which must be found in Terraform's error.", type: list, elements: str, required: true}
      attempts: {description: "How many in all. By default 3.", type: int}
      delay: {description: "How long to wait in between, as a duration. By default C(5s).", type: str}
  targets:
    description: Plan only these addresses (C(-target)). An empty list is refused in a destroy.
    type: list
    elements: str
  replace:
    description: Replace these addresses (C(-replace)).
    type: list
    elements: str
  refresh:
    description: Read the real resources before planning.
    type: bool
    default: true
  lock:
    description: Lock the state.
    type: bool
    default: true
  lock_timeout:
    description: Seconds to wait for the state's lock. A lock is never forced.
    type: int
  parallelism:
    description: How many operations Terraform runs at once.
    type: int
  timeouts:
    description:
      - A limit for each phase, as a duration such as C(90s) or C(1h30m). There is none by default.
      - At the limit Terraform gets one interrupt, and time to save its state.
    type: dict
    suboptions:
      init: {description: The limit for init., type: str}
      plan: {description: The limit for the plan., type: str}
      apply: {description: The limit for the apply., type: str}
      destroy: {description: The limit for applying a destruction. By default that of the apply., type: str}
  extra_args:
    description:
      - Further flags for each command. They show in C(ps), so keep secrets out.
      - A flag of the apply that only a plan obeys, such as C(-target), goes to the plan.
    type: dict
    suboptions:
      init: {description: Flags for C(init)., type: list, elements: str}
      plan: {description: Flags for C(plan)., type: list, elements: str}
      apply: {description: Flags for C(apply)., type: list, elements: str}
  no_color:
    description: Keep colour codes out of Terraform's output.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Apply a project
  tfgate.terraform.terraform:
    project_path: infra
    variables:
      name: web
  register: infra

- name: Use an output, which works under --check too
  ansible.builtin.debug:
    msg: "{{ infra.outputs.addresses.value | join(', ') }}"

- name: Save a plan that may not delete the database
  tfgate.terraform.terraform:
    project_path: infra
    state: planned
    plan_file: change.tfplan
    variables:
      name: api
    forbid:
      - {address: "*.database", operations: [delete]}
  register: proposal

- name: Apply exactly that plan
  tfgate.terraform.terraform:
    project_path: infra
    plan_file: change.tfplan
    plan_digest: "{{ proposal.plan.digest }}"
"""

RETURN = r"""
outputs:
  description:
    - Each output as C({value, type, sensitive}). When nothing is applied, these are the planned values, or for a destroy the present ones.
    - An unknown part is a stub of its own type, and the output has C(stub=true). Null outputs are absent.
  returned: success
  type: dict
  sample: {id: {value: (known after apply), type: string, sensitive: false, stub: true}}
stubbed_outputs:
  description: The names of the outputs that hold a stub.
  returned: success
  type: list
  elements: str
plan:
  description: What was planned.
  returned: once there is a plan
  type: dict
  contains:
    add: {description: Resources to create. A replacement counts here and in C(destroy)., type: int}
    change: {description: Resources to update., type: int}
    destroy: {description: Resources to delete., type: int}
    import: {description: Resources to import., type: int}
    move: {description: Resources that change their address., type: int}
    forget: {description: Resources that leave the state and live on., type: int}
    invoke: {description: Actions to invoke., type: int}
    has_changes: {description: "Whether the plan does anything, even if all counts are zero.", type: bool}
    resources:
      description: C({address, action}), the action being create, update, delete, replace, read, import, move, forget or invoke.
      type: list
      elements: dict
    text: {description: Terraform's readable plan., type: str}
    file: {description: The plan file's absolute path. Null without O(plan_file)., type: str}
    digest: {description: The plan file's SHA-256. Null without O(plan_file)., type: str}
applied:
  description: The operations that finished, as C({address, action}), also when the apply failed. Empty before Terraform 0.15.3.
  returned: once the project is initialised
  type: list
  elements: dict
summary:
  description: The counts, resources and outputs as text, with sensitive outputs masked.
  returned: success
  type: str
brief:
  description: As RV(summary), with only the outputs that change.
  returned: success
  type: str
drift:
  description: What has changed outside Terraform and matters to the plan, as C({address, action}). It needs Terraform 1.0.
  returned: once there is a plan
  type: list
  elements: dict
hosts:
  description:
    - The machines that were created or replaced, or would be, as C({name, address, resource, action}). What is not known yet is empty.
    - These are the machines of AWS, Google and Azure, and C(ansible_host) resources.
  returned: once the project is initialised
  type: list
  elements: dict
state:
  description: The value of O(state).
  returned: success
  type: str
state_address:
  description: Where the state is.
  returned: once the project is initialised
  type: str
deferred:
  description: Under a pipeline, names this task if it waits for a later round.
  returned: once the project is initialised
  type: list
  elements: str
workspace:
  description: The workspace that was used.
  returned: success
  type: str
command:
  description: The apply command, or the one that made the plan's text. A failure has its command in C(cmd), and C(rc).
  returned: success
  type: str
stdout:
  description: That command's output, with secrets masked.
  returned: when a command ran
  type: str
stderr:
  description: That command's errors, with secrets masked.
  returned: when a command ran
  type: str
"""
