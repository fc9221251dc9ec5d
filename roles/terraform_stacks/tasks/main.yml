---
- name: Call the module
  ansible.builtin.import_tasks: module.yml

- name: Keep the failure in the result  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    tf_output: "{{ tf_output | combine({'failed': true}) }}"
  when: tf_output.msg is defined
  no_log: true

- name: Show the result
  tfgate.terraform.show:
    text: "{{ tf_output.summary if ansible_verbosity else tf_output.brief }}"
    failure: "{{ tf_output.msg | default(omit) }}"
