---
- name: Run Terraform  # noqa: var-naming[no-role-prefix]
  tfgate.terraform.terraform:
    project_path: "{{ terraform_project_path }}"
    state: "{{ terraform_state }}"
    destroy: "{{ terraform_destroy | default(omit) }}"
    plan_file: "{{ tf_plan_file | default(omit) }}"
    plan_digest: "{{ tf_plan_digest | default(omit) }}"
    variables: "{{ terraform_variables | default(omit) }}"
    variables_files: "{{ terraform_variables_files | default(omit) }}"
    backend_config: "{{ terraform_backend_config | default(omit) }}"
    backend_config_files: "{{ terraform_backend_config_files | default(omit) }}"
    init_reconfigure: "{{ terraform_init_reconfigure | default(omit) }}"
    workspace: "{{ terraform_workspace | default(omit) }}"
    data_dir: "{{ terraform_data_dir | default(omit) }}"
    binary_path: "{{ terraform_binary_path | default(omit) }}"
    check_destroy: "{{ terraform_check_destroy | default(omit) }}"
    forbid: "{{ terraform_forbid | default(omit) }}"
    policies: "{{ tf_policies | default(omit) }}"
    report: "{{ tf_report | default(omit) }}"
    fail_on_changes: "{{ tf_fail_on_changes | default(omit) }}"
    retry: "{{ tf_retry | default(omit) }}"
    timeouts: "{{ terraform_timeouts | default(omit) }}"
    output_stubs: "{{ terraform_output_stubs | default(omit) }}"
    hide_sensitive_outputs: "{{ terraform_hide_sensitive_outputs | default(omit) }}"
    structured_diff: false
  register: tf_output

- name: Show the result
  tfgate.terraform.show:
    text: "{{ tf_output.summary if ansible_verbosity else tf_output.brief }}"

- name: Add the addresses to the inventory
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: "{{ terraform_inventory_group }}"
  vars:
    terraform_addresses: "{{ tf_output.outputs.addresses.value | default([]) }}"
  loop: "{{ [terraform_addresses.values() | list if terraform_addresses is mapping else terraform_addresses] | flatten | select | list }}"
  when: "'addresses' not in tf_output.stubbed_outputs"
  no_log: "{{ tf_output.outputs.addresses.sensitive | default(false) }}"
  changed_when: false
