---
# Plans and applies. With tf_plan_file, applies that earlier plan.
- name: Run one Terraform project
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/paths.yml, vars/examples.yml]
  roles:
    - role: tfgate.terraform.terraform
      vars:
        terraform_project_path: "{{ tfgate_project.path }}"
        terraform_variables: "{{ tfgate_project.variables | combine(tf_variables | default({})) }}"
        terraform_backend_config: "{{ tfgate_project.backend_config | combine(tf_backend_config | default({})) }}"
        terraform_data_dir: "{{ tfgate_project.data_dir }}"
