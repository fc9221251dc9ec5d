---
- name: Provision
  hosts: localhost
  gather_facts: false
  roles:
    - role: tfgate.terraform.terraform
      terraform_project_path: terraform_scripts/local
      terraform_variables: {region: eu-west-1, instance_name: web}

- name: Configure what Terraform made
  hosts: just_created
  gather_facts: false
  tasks:
    - name: Greet the host
      ansible.builtin.debug:
        msg: Configuring {{ inventory_hostname }}
