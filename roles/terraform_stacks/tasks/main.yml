---
- name: Run the stacks  # noqa: var-naming[no-role-prefix]
  tfgate.terraform.terraform_stacks:
    src: "{{ terraform_stacks_src }}"
    base_path: "{{ terraform_stacks_base_path | default(omit) }}"
    max_parallel: "{{ terraform_stacks_max_parallel | default(omit) }}"
    keep_workdirs: "{{ terraform_stacks_keep_workdirs | default(omit) }}"
    binary_path: "{{ terraform_stacks_binary_path | default(omit) }}"
    worker_options: "{{ terraform_stacks_worker_options | default(omit) }}"
    hide_sensitive_outputs: "{{ terraform_stacks_hide_sensitive_outputs | default(omit) }}"
    state: "{{ tf_state | default(omit) }}"
    destroy: "{{ tf_destroy | default(omit) }}"
    environments: "{{ tf_environments | default(omit) }}"
    stacks: "{{ tf_stacks | default(omit) }}"
    plan_dir: "{{ tf_plan_dir | default(omit) }}"
    plan_digest: "{{ tf_plan_digest | default(omit) }}"
    require_digest: true
    report: "{{ tf_report | default(omit) }}"
    fail_on_changes: "{{ tf_fail_on_changes | default(omit) }}"
    only_changed: "{{ tf_only_changed | default(omit) }}"
    max_skip_age: "{{ tf_max_skip_age | default(omit) }}"
    state_dir: "{{ tf_state_dir | default(omit) }}"
  register: tf_output
  # Ansible would print every stack's whole result. The last task fails in its place, with the cause alone.
  failed_when: tf_output is failed and tf_output.brief is not defined

- name: Keep the failure in the result  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    tf_output: "{{ tf_output | combine({'failed': true}) }}"
  when: tf_output.msg is defined
  no_log: true

- name: Show the result
  tfgate.terraform.show:
    text: "{{ tf_output.summary if ansible_verbosity else tf_output.brief }}"
    failure: "{{ tf_output.msg | default(omit) }}"
