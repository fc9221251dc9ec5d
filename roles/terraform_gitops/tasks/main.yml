---
# The tasks with no_log carry passwords, and the addresses of hooks, which often are secrets.
- name: Run one iteration
  module_defaults:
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
  block:
    - name: Start the run
      block:
        - name: Read the settings, and sleep the jitter
          tfgate.terraform.terraform_gitops:
            step: start
          register: terraform_gitops_start
          no_log: true
      rescue:
        - name: Say why the run cannot start  # noqa: var-naming[no-role-prefix]
          ansible.builtin.fail:
            msg: "{{ terraform_gitops_start.msg }}"
          register: tf_output

    - name: Take the lock in etcd, and read the record
      ansible.builtin.include_tasks: etcd.yml
      vars:
        terraform_gitops_calls: "{{ terraform_gitops_start.etcd_claim }}"
      when: "'etcd' in terraform_gitops_start"

    - name: Run the stacks  # noqa: var-naming[no-role-prefix]
      tfgate.terraform.terraform_gitops:
        run_id: "{{ terraform_gitops_start.run_id }}"
        etcd_answers: "{{ terraform_gitops_etcd_answers }}"
      register: tf_output
  always:
    - name: Report the run
      ansible.builtin.import_tasks: report.yml
      when: "'run_id' in terraform_gitops_start"
