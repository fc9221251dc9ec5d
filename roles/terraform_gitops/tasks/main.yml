---
- name: Run one iteration  # noqa: var-naming[no-role-prefix]
  tfgate.terraform.terraform_gitops:
    src: "{{ terraform_gitops_src }}"
    base_path: "{{ terraform_gitops_base_path | default(omit) }}"
    max_parallel: "{{ terraform_gitops_max_parallel | default(omit) }}"
    binary_path: "{{ terraform_gitops_binary_path | default(omit) }}"
    worker_options: "{{ terraform_gitops_worker_options | default(omit) }}"
    state: "{{ tf_state | default(omit) }}"
    environments: "{{ tf_environments | default(omit) }}"
    stacks: "{{ tf_stacks | default(omit) }}"
    only_changed: "{{ tf_only_changed | default(omit) }}"
    max_skip_age: "{{ tf_max_skip_age | default(omit) }}"
    state_dir: "{{ tf_state_dir | default(omit) }}"
    # An unattended run's log is kept, and may be verbose.
    hide_sensitive_outputs: true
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
    text: "{{ tf_output.log if ansible_verbosity else tf_output.brief }}"
    failure: "{{ tf_output.msg | default(omit) }}"
