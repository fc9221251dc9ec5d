---
# ansible-playbook playbooks/stacks.yml -e deployment=FILE [--check] [-e tf_environments=dev] [-e tf_state=absent]
- name: Run a deployment
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/paths.yml]
  pre_tasks:
    - name: Refuse a variable that would be ignored
      ansible.builtin.import_tasks: tasks/check_names.yml
      vars:
        tfgate_role: terraform_stacks
        tfgate_takes: [deployment, tf_state, tf_destroy, tf_environments, tf_stacks, tf_plan_dir, tf_plan_digest, tf_state_dir, tf_report,
                       tf_fail_on_changes, tf_only_changed, tf_max_skip_age, tf_cover_previews]
        tfgate_template: "{{ tfgate_deployment }}"
  roles:
    - role: tfgate.terraform.terraform_stacks
      vars:
        terraform_stacks_src: "{{ tfgate_deployment }}"
