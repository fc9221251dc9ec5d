---
# tests/support/roles.py writes this file, from plugins/modules/terraform_gitops.py.
argument_specs:
  main:
    short_description: One unattended, scheduled run of a deployment
    description:
      - Runs M(tfgate.terraform.terraform_gitops), whose page explains each option, and registers its result as C(tf_output).
      - The variables that start with C(tf_) say what this run does. Jenkins sets them.
    options:
      terraform_gitops_src:
        description: The module's C(src).
        type: str
        required: true
      terraform_gitops_state:
        description: The module's C(state).
        type: str
      terraform_gitops_base_path:
        description: The module's C(base_path).
        type: str
      terraform_gitops_environments:
        description: The module's C(environments).
        type: raw
      terraform_gitops_stacks:
        description: The module's C(stacks).
        type: raw
      terraform_gitops_only_changed:
        description: The module's C(only_changed).
        type: bool
      terraform_gitops_max_skip_age:
        description: The module's C(max_skip_age).
        type: str
      terraform_gitops_max_parallel:
        description: The module's C(max_parallel).
        type: int
      terraform_gitops_keep_workdirs:
        description: The module's C(keep_workdirs).
        type: bool
      terraform_gitops_work_dir:
        description: The module's C(work_dir).
        type: str
      terraform_gitops_state_dir:
        description: The module's C(state_dir).
        type: str
      terraform_gitops_worker_options:
        description: The module's C(worker_options).
        type: dict
      terraform_gitops_runway_tags:
        description: The module's C(runway_tags).
        type: raw
      terraform_gitops_realm_destination:
        description: The module's C(realm_destination).
        type: str
      terraform_gitops_hide_sensitive_outputs:
        description: The module's C(hide_sensitive_outputs). Here it is V(true) by default.
        type: bool
      terraform_gitops_binary_path:
        description: The module's C(binary_path).
        type: str
      tf_state:
        description: O(terraform_gitops_state) for one run. That beats this one, and is refused if it would apply where this says not to.
        type: str
      tf_environments:
        description: O(terraform_gitops_environments) for one run. It beats that one.
        type: raw
      tf_stacks:
        description: O(terraform_gitops_stacks) for one run. It beats that one.
        type: raw
      tf_state_dir:
        description: O(terraform_gitops_state_dir) for one run. It beats that one.
        type: str
      tf_only_changed:
        description: O(terraform_gitops_only_changed) for one run. It beats that one.
        type: bool
      tf_max_skip_age:
        description: O(terraform_gitops_max_skip_age) for one run. It beats that one.
        type: str
