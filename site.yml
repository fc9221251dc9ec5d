---
# ansible-playbook site.yml [--check] [-e provider=aws -e region=... -e instance_name=... -e tf_state=absent]
- name: Run the example of the chosen provider
  ansible.builtin.import_playbook: playbooks/apply.yml
