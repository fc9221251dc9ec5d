---
# tests/support/roles.py writes this file, from plugins/modules/terraform_stacks.py.
argument_specs:
  main:
    short_description: Run a deployment of stacks, and show the result
    description:
      - Runs M(tfgate.terraform.terraform_stacks), whose page explains each option, and registers its result as C(tf_output).
      - The variables that start with C(tf_) say what this run does. Jenkins sets them.
    options:
      terraform_stacks_src:
        description: The module's C(src).
        type: str
        required: true
      terraform_stacks_base_path:
        description: The module's C(base_path).
        type: str
      terraform_stacks_state:
        description: The module's C(state).
        type: str
      terraform_stacks_destroy:
        description: The module's C(destroy).
        type: bool
      terraform_stacks_environments:
        description: The module's C(environments).
        type: raw
      terraform_stacks_stacks:
        description: The module's C(stacks).
        type: raw
      terraform_stacks_plan_dir:
        description: The module's C(plan_dir).
        type: str
      terraform_stacks_plan_digest:
        description: The module's C(plan_digest).
        type: str
      terraform_stacks_cover_previews:
        description: The module's C(cover_previews).
        type: bool
      terraform_stacks_require_digest:
        description: The module's C(require_digest). Here it is V(true) by default.
        type: bool
      terraform_stacks_report:
        description: The module's C(report).
        type: str
      terraform_stacks_fail_on_changes:
        description: The module's C(fail_on_changes).
        type: bool
      terraform_stacks_only_changed:
        description: The module's C(only_changed).
        type: bool
      terraform_stacks_max_skip_age:
        description: The module's C(max_skip_age).
        type: str
      terraform_stacks_max_parallel:
        description: The module's C(max_parallel).
        type: int
      terraform_stacks_keep_workdirs:
        description: The module's C(keep_workdirs).
        type: bool
      terraform_stacks_work_dir:
        description: The module's C(work_dir).
        type: str
      terraform_stacks_state_dir:
        description: The module's C(state_dir).
        type: str
      terraform_stacks_worker_options:
        description: The module's C(worker_options).
        type: dict
      terraform_stacks_runway_tags:
        description: The module's C(runway_tags).
        type: raw
      terraform_stacks_realm_destination:
        description: The module's C(realm_destination).
        type: str
      terraform_stacks_hide_sensitive_outputs:
        description: The module's C(hide_sensitive_outputs).
        type: bool
      terraform_stacks_binary_path:
        description: The module's C(binary_path).
        type: str
      tf_state:
        description: O(terraform_stacks_state) for one run. That beats this one, and is refused if it would apply where this says not to.
        type: str
      tf_destroy:
        description: O(terraform_stacks_destroy) for one run. It beats that one.
        type: bool
      tf_plan_dir:
        description: O(terraform_stacks_plan_dir) for one run. It beats that one.
        type: str
      tf_plan_digest:
        description: O(terraform_stacks_plan_digest) for one run. It beats that one.
        type: str
      tf_cover_previews:
        description: O(terraform_stacks_cover_previews) for one run. It beats that one.
        type: bool
      tf_report:
        description: O(terraform_stacks_report) for one run. It beats that one.
        type: str
      tf_fail_on_changes:
        description: O(terraform_stacks_fail_on_changes) for one run. It beats that one.
        type: bool
      tf_environments:
        description: O(terraform_stacks_environments) for one run. It beats that one.
        type: raw
      tf_stacks:
        description: O(terraform_stacks_stacks) for one run. It beats that one.
        type: raw
      tf_state_dir:
        description: O(terraform_stacks_state_dir) for one run. It beats that one.
        type: str
      tf_only_changed:
        description: O(terraform_stacks_only_changed) for one run. It beats that one.
        type: bool
      tf_max_skip_age:
        description: O(terraform_stacks_max_skip_age) for one run. It beats that one.
        type: str
