---
- name: Call the module
  ansible.builtin.import_tasks: module.yml

- name: Show the result
  tfgate.terraform.show:
    text: "{{ tf_output.summary if ansible_verbosity else tf_output.brief }}"

- name: Add the addresses to the inventory
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: "{{ terraform_inventory_group }}"
  vars:
    terraform_addresses: "{{ tf_output.outputs.addresses.value | default([]) }}"
  loop: "{{ [terraform_addresses.values() | list if terraform_addresses is mapping else terraform_addresses] | flatten | select | list }}"
  when: "'addresses' not in tf_output.stubbed_outputs"
  no_log: "{{ tf_output.outputs.addresses.sensitive | default(false) }}"
  changed_when: false
