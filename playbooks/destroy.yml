---
# Destroys. With tf_plan_file, applies that earlier plan to destroy.
- name: Destroy
  ansible.builtin.import_playbook: apply.yml
  vars:
    terraform_state: absent
