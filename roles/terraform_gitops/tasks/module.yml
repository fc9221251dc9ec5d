---
# tests/support/roles.py writes this file, from plugins/modules/terraform_gitops.py.
- name: Run one iteration  # noqa: var-naming[no-role-prefix]
  tfgate.terraform.terraform_gitops:
    src: "{{ terraform_gitops_src }}"
    state: "{{ terraform_gitops_state | default(tf_state | default(omit)) }}"
    base_path: "{{ terraform_gitops_base_path | default(omit) }}"
    environments: "{{ tf_environments | default(terraform_gitops_environments | default(omit)) }}"
    stacks: "{{ tf_stacks | default(terraform_gitops_stacks | default(omit)) }}"
    only_changed: "{{ tf_only_changed | default(terraform_gitops_only_changed | default(omit)) }}"
    max_skip_age: "{{ tf_max_skip_age | default(terraform_gitops_max_skip_age | default(omit)) }}"
    max_parallel: "{{ terraform_gitops_max_parallel | default(omit) }}"
    keep_workdirs: "{{ terraform_gitops_keep_workdirs | default(omit) }}"
    work_dir: "{{ terraform_gitops_work_dir | default(omit) }}"
    state_dir: "{{ tf_state_dir | default(terraform_gitops_state_dir | default(omit)) }}"
    worker_options: "{{ terraform_gitops_worker_options | default(omit) }}"
    runway_tags: "{{ terraform_gitops_runway_tags | default(omit) }}"
    realm_destination: "{{ terraform_gitops_realm_destination | default(omit) }}"
    hide_sensitive_outputs: "{{ terraform_gitops_hide_sensitive_outputs | default(true) }}"
    binary_path: "{{ terraform_gitops_binary_path | default(omit) }}"
  register: tf_output
  failed_when: tf_output is failed and tf_output.brief is not defined
