---
# ansible-playbook playbooks/gitops.yml [-e deployment=FILE] [--check]
# Without `deployment`, the file is the one that terracd would take.
- name: Run one iteration of a deployment
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/paths.yml]
  vars:
    tfgate_default_deployment: "{{ lookup('ansible.builtin.env', 'TERRACD_CONFIG_FILE') or 'config.yml' }}"
  pre_tasks:
    - name: Refuse a variable that would be ignored
      ansible.builtin.import_tasks: tasks/check_names.yml
      vars:
        tfgate_role: terraform_gitops
        tfgate_takes: [deployment, tf_state, tf_environments, tf_stacks, tf_state_dir, tf_only_changed, tf_max_skip_age]
        tfgate_template: "{{ tfgate_deployment }}"
  roles:
    - role: tfgate.terraform.terraform_gitops
      vars:
        terraform_gitops_src: "{{ tfgate_deployment }}"
