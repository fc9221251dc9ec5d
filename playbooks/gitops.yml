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
  roles:
    - role: tfgate.terraform.terraform_gitops
      vars:
        terraform_gitops_src: "{{ tfgate_deployment }}"
