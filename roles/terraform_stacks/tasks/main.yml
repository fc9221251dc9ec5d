---
- name: Run the stacks, and show each one's result even if some fail
  block:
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
        state_dir: "{{ tf_state_dir | default(omit) }}"
      register: tf_output
  always:
    - name: Show the result
      ansible.builtin.debug:
        msg: "{{ tf_output.summary.splitlines() }}"
      when: tf_output.summary is defined
