---
# tests/support/roles.py writes this file, from plugins/modules/terraform.py.
argument_specs:
  main:
    short_description: Plan, apply or destroy one Terraform project, and show the result
    description:
      - Runs M(tfgate.terraform.terraform), whose page explains each option, and registers its result as C(tf_output).
      - The variables that start with C(tf_) say what this run does. Jenkins sets them.
    options:
      terraform_project_path:
        description: The module's C(project_path).
        type: str
        required: true
      terraform_state:
        description: The module's C(state).
        type: str
      terraform_destroy:
        description: The module's C(destroy).
        type: bool
      terraform_plan_file:
        description: The module's C(plan_file).
        type: str
      terraform_plan_digest:
        description: The module's C(plan_digest).
        type: str
      terraform_variables:
        description: The module's C(variables).
        type: dict
      terraform_variables_files:
        description: The module's C(variables_files).
        type: raw
      terraform_complex_vars:
        description: The module's C(complex_vars).
        type: bool
      terraform_output_stubs:
        description: The module's C(output_stubs).
        type: dict
      terraform_hide_sensitive_outputs:
        description: The module's C(hide_sensitive_outputs).
        type: bool
      terraform_structured_diff:
        description: The module's C(structured_diff). Here it is V(false) by default.
        type: bool
      terraform_workspace:
        description: The module's C(workspace).
        type: str
      terraform_purge_workspace:
        description: The module's C(purge_workspace).
        type: bool
      terraform_state_file:
        description: The module's C(state_file).
        type: str
      terraform_backend_config:
        description: The module's C(backend_config).
        type: dict
      terraform_backend_config_files:
        description: The module's C(backend_config_files).
        type: raw
      terraform_init_reconfigure:
        description: The module's C(init_reconfigure).
        type: bool
      terraform_init_migrate_state:
        description: The module's C(init_migrate_state).
        type: bool
      terraform_force_init:
        description: The module's C(force_init).
        type: bool
      terraform_overwrite_init:
        description: The module's C(overwrite_init).
        type: bool
      terraform_provider_upgrade:
        description: The module's C(provider_upgrade).
        type: bool
      terraform_plugin_paths:
        description: The module's C(plugin_paths).
        type: raw
      terraform_data_dir:
        description: The module's C(data_dir).
        type: str
      terraform_binary_path:
        description: The module's C(binary_path).
        type: str
      terraform_check_destroy:
        description: The module's C(check_destroy).
        type: bool
      terraform_forbid:
        description: The module's C(forbid).
        type: raw
      terraform_policies:
        description: The module's C(policies).
        type: raw
      terraform_report:
        description: The module's C(report).
        type: str
      terraform_fail_on_changes:
        description: The module's C(fail_on_changes).
        type: bool
      terraform_retry:
        description: The module's C(retry).
        type: dict
      terraform_targets:
        description: The module's C(targets).
        type: raw
      terraform_replace:
        description: The module's C(replace).
        type: raw
      terraform_refresh:
        description: The module's C(refresh).
        type: bool
      terraform_lock:
        description: The module's C(lock).
        type: bool
      terraform_lock_timeout:
        description: The module's C(lock_timeout).
        type: int
      terraform_parallelism:
        description: The module's C(parallelism).
        type: int
      terraform_timeouts:
        description: The module's C(timeouts).
        type: dict
      terraform_extra_args:
        description: The module's C(extra_args).
        type: dict
      terraform_no_color:
        description: The module's C(no_color).
        type: bool
      tf_state:
        description: O(terraform_state) for one run. That beats this one, and is refused if it would apply where this says not to.
        type: str
      tf_plan_file:
        description: O(terraform_plan_file) for one run. It beats that one.
        type: str
      tf_plan_digest:
        description: O(terraform_plan_digest) for one run. It beats that one.
        type: str
      tf_policies:
        description: O(terraform_policies) for one run. It beats that one.
        type: raw
      tf_report:
        description: O(terraform_report) for one run. It beats that one.
        type: str
      tf_fail_on_changes:
        description: O(terraform_fail_on_changes) for one run. It beats that one.
        type: bool
      tf_retry:
        description: O(terraform_retry) for one run. It beats that one.
        type: dict
      terraform_inventory_group:
        description: The group that gets the hosts in the output C(addresses). A stub is never added.
        type: str
        default: just_created
