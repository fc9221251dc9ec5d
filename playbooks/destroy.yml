---
# Destroys. With tf_plan_file, applies that earlier plan to destroy.
- name: Destroy
  ansible.builtin.import_playbook: apply.yml
  vars:
    terraform_state: "{{ 'absent' if tf_state | default('absent') == 'absent'
      else undef(hint='this playbook destroys, and tf_state says otherwise; to plan that, use tfgate.terraform.plan') }}"
