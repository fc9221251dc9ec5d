---
- name: Download, verify and unpack
  check_mode: false
  block:
    # Gathered facts would replace those of the play's host, if the role is delegated.
    - name: Find out the platform
      ansible.builtin.command: uname -sm
      register: terraform_install_uname
      changed_when: false

    - name: Make the download folder
      ansible.builtin.file:
        path: "{{ terraform_install_home }}/download"
        state: directory
        mode: "0755"

    - name: Download the archive and verify its checksum
      ansible.builtin.get_url:
        url: "{{ terraform_install_release }}_{{ terraform_install_platform }}.zip"
        checksum: "sha256:{{ terraform_install_checksum | default(terraform_install_release ~ '_SHA256SUMS') }}"
        dest: "{{ terraform_install_home }}/download/release.zip"
        mode: "0644"

    - name: Unpack it
      ansible.builtin.unarchive:
        src: "{{ terraform_install_home }}/download/release.zip"
        dest: "{{ terraform_install_home }}/download"
        remote_src: true

    # The copy is atomic, so an interrupt leaves no half of a program.
    - name: Put the program in place
      ansible.builtin.copy:
        src: "{{ terraform_install_home }}/download/{{ terraform_install_product }}"
        dest: "{{ terraform_install_home }}/{{ terraform_install_product }}"
        remote_src: true
        mode: "0755"
  always:
    - name: Remove the download
      ansible.builtin.file:
        path: "{{ terraform_install_home }}/download"
        state: absent
