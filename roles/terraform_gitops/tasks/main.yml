---
- name: Run one iteration, and show its result even if it fails
  block:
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
        state_dir: "{{ tf_state_dir | default(omit) }}"
        # An unattended run's log is kept, and may be verbose.
        hide_sensitive_outputs: true
      register: tf_output
  always:
    - name: Show the result
      ansible.builtin.debug:
        msg: "{{ tf_output.log }}"
      when: tf_output.log is defined
