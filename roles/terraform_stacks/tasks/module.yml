---
# tests/support/roles.py writes this file, from plugins/modules/terraform_stacks.py.
- name: Run the stacks  # noqa: var-naming[no-role-prefix]
  tfgate.terraform.terraform_stacks:
    src: "{{ terraform_stacks_src }}"
    base_path: "{{ terraform_stacks_base_path | default(omit) }}"
    state: "{{ terraform_stacks_state | default(tf_state | default(omit)) }}"
    destroy: "{{ tf_destroy | default(terraform_stacks_destroy | default(omit)) }}"
    environments: "{{ tf_environments | default(terraform_stacks_environments | default(omit)) }}"
    stacks: "{{ tf_stacks | default(terraform_stacks_stacks | default(omit)) }}"
    plan_dir: "{{ tf_plan_dir | default(terraform_stacks_plan_dir | default(omit)) }}"
    plan_digest: "{{ tf_plan_digest | default(terraform_stacks_plan_digest | default(omit)) }}"
    cover_previews: "{{ tf_cover_previews | default(terraform_stacks_cover_previews | default(omit)) }}"
    require_digest: "{{ terraform_stacks_require_digest | default(true) }}"
    report: "{{ tf_report | default(terraform_stacks_report | default(omit)) }}"
    fail_on_changes: "{{ tf_fail_on_changes | default(terraform_stacks_fail_on_changes | default(omit)) }}"
    only_changed: "{{ tf_only_changed | default(terraform_stacks_only_changed | default(omit)) }}"
    max_skip_age: "{{ tf_max_skip_age | default(terraform_stacks_max_skip_age | default(omit)) }}"
    max_parallel: "{{ terraform_stacks_max_parallel | default(omit) }}"
    keep_workdirs: "{{ terraform_stacks_keep_workdirs | default(omit) }}"
    work_dir: "{{ terraform_stacks_work_dir | default(omit) }}"
    state_dir: "{{ tf_state_dir | default(terraform_stacks_state_dir | default(omit)) }}"
    worker_options: "{{ terraform_stacks_worker_options | default(omit) }}"
    runway_tags: "{{ terraform_stacks_runway_tags | default(omit) }}"
    realm_destination: "{{ terraform_stacks_realm_destination | default(omit) }}"
    hide_sensitive_outputs: "{{ terraform_stacks_hide_sensitive_outputs | default(omit) }}"
    binary_path: "{{ terraform_stacks_binary_path | default(omit) }}"
  register: tf_output
  failed_when: tf_output is failed and tf_output.brief is not defined
