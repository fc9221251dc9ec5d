---
# ansible-playbook tfgate.terraform.command [-e tf_bin_dir=~/.local/bin]
- name: Install the tfgate command
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/paths.yml]
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    tfgate_bin_dir: "{{ [tfgate_typed_in, tf_bin_dir | default('~/.local/bin') | expanduser] | path_join }}"
  tasks:
    - name: Refuse a variable that would be ignored
      ansible.builtin.import_tasks: tasks/check_names.yml
      vars:
        tfgate_takes: [tf_bin_dir]

    - name: Make the folder  # noqa: risky-file-permissions
      ansible.builtin.file:
        path: "{{ tfgate_bin_dir }}"
        state: directory

    - name: Copy the binary
      ansible.builtin.copy:
        src: "{{ lookup('tfgate.terraform.binary') }}"
        dest: "{{ tfgate_bin_dir }}/tfgate"
        mode: "0755"
