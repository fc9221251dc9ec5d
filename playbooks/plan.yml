---
# Saves a plan, and never applies. With tf_state=absent, it is a plan to destroy.
- name: Plan
  ansible.builtin.import_playbook: apply.yml
  vars:
    terraform_state: planned
    terraform_destroy: "{{ tf_state | default('present') == 'absent' }}"
    terraform_plan_file: tfgate.tfplan
    tfgate_also_sets: "{{ [] if tf_plan_file is defined else ['terraform_plan_file'] }}"
