---
- name: Read the version file
  ansible.builtin.slurp:
    src: "{{ terraform_install_version_file }}"
  register: terraform_install_named
  when: terraform_install_version | default('') | string == ''

- name: Refuse a version that is not exact
  ansible.builtin.fail:
    msg: "'{{ terraform_install_exact }}' is no exact version, such as 1.9.8; see terraform_install_version and {{ terraform_install_version_file }}"
  when: terraform_install_exact is not match('[0-9]+[.][0-9]+[.][0-9]+(-[a-z0-9]+)?$')

- name: Look for the program
  ansible.builtin.stat:
    path: "{{ terraform_install_home }}/{{ terraform_install_product }}"
    get_checksum: false
  register: terraform_install_found

- name: Install the program
  ansible.builtin.include_tasks: download.yml
  when: not terraform_install_found.stat.exists

- name: Note the program's path
  ansible.builtin.set_fact:
    terraform_install_binary: "{{ terraform_install_home }}/{{ terraform_install_product }}"
