---
- name: Check the names of the variables
  ansible.builtin.assert:
    that: tfgate_complaints | length == 0
    fail_msg: "{{ tfgate_complaints | join(' ') }}"
    quiet: true
  vars:
    tfgate_complaints: "{{ query('tfgate.terraform.unused_extra_vars', *tfgate_takes,
      template=tfgate_template | default(''), role=tfgate_role | default(''), sets=tfgate_sets | default([])) }}"
