---
# Plans and applies. With tf_plan_file, applies that earlier plan.
- name: Run one Terraform project
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/paths.yml, vars/examples.yml]
  pre_tasks:
    - name: Refuse a provider that has no example
      ansible.builtin.fail:
        msg: There is no provider "{{ provider }}"; choose from {{ tfgate_examples | join(', ') }}.
      when: tf_project_path is undefined and not tfgate_provider
    - name: Refuse a variable that would be ignored
      ansible.builtin.import_tasks: tasks/check_names.yml
      vars:
        tfgate_role: terraform
        tfgate_sets: "{{ ['terraform_variables', 'terraform_backend_config', 'terraform_data_dir'] + tfgate_also_sets | default([]) }}"
        tfgate_takes: >-
          {{ (tfgate_example_takes if tf_project_path is undefined else [])
          + ['tf_project_path', 'tf_variables', 'tf_backend_config', 'tf_state', 'tf_plan_file']
          + ['tf_plan_digest', 'tf_report', 'tf_policies', 'tf_fail_on_changes', 'tf_retry'] }}
  roles:
    - role: tfgate.terraform.terraform
      vars:
        terraform_project_path: "{{ tfgate_project.path }}"
        terraform_variables: "{{ tfgate_project.variables | combine(tf_variables | default({})) }}"
        terraform_backend_config: "{{ tfgate_project.backend_config | combine(tf_backend_config | default({})) }}"
        terraform_data_dir: "{{ tfgate_project.data_dir }}"
