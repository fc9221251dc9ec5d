---
# ansible-playbook playbooks/stacks.yml -e deployment=FILE [--check] [-e tf_environments=dev] [-e tf_state=absent]
- name: Run a deployment
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/paths.yml]
  roles:
    - role: tfgate.terraform.terraform_stacks
      vars:
        terraform_stacks_src: "{{ tfgate_deployment }}"
