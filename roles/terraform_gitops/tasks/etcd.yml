---
# Sends terraform_gitops_calls. The module judges the answers, so a failure here is no verdict.
- name: Speak to etcd
  module_defaults:
    ansible.builtin.uri:
      method: POST
      body_format: json
      timeout: "{{ terraform_gitops_start.etcd.timeout }}"
      ca_path: "{{ terraform_gitops_start.etcd.ca_path | default(omit) }}"
      client_cert: "{{ terraform_gitops_start.etcd.client_cert | default(omit) }}"
      client_key: "{{ terraform_gitops_start.etcd.client_key | default(omit) }}"
      use_netrc: false
  # In a dry run the calls only read.
  check_mode: false
  no_log: true
  block:
    - name: Find an endpoint of etcd that answers
      ansible.builtin.uri:
        url: "{{ item }}{{ terraform_gitops_start.etcd.greeting.path }}"
        body: "{{ terraform_gitops_start.etcd.greeting.body }}"
      loop: "{{ terraform_gitops_start.etcd.endpoints }}"
      loop_control:
        extended: true
      # Within a loop, the register holds the answer for the item before.
      when: ansible_loop.first or terraform_gitops_greeted.status | default(200) != 200
      register: terraform_gitops_greeted
      until: terraform_gitops_greeted is succeeded
      retries: "{{ terraform_gitops_start.etcd.retries }}"
      delay: "{{ terraform_gitops_start.etcd.delay }}"
      ignore_errors: true

    - name: Send the calls to etcd
      ansible.builtin.uri:
        url: "{{ terraform_gitops_endpoint.item }}{{ item.path }}"
        body: "{{ item.body }}"
        headers: "{{ {'Authorization': terraform_gitops_endpoint.json.token} if terraform_gitops_endpoint.json.token is defined else {} }}"
      loop: "{{ terraform_gitops_calls }}"
      when: terraform_gitops_endpoint.status == 200
      register: terraform_gitops_called
      until: terraform_gitops_called is succeeded
      retries: "{{ terraform_gitops_start.etcd.retries }}"
      delay: "{{ terraform_gitops_start.etcd.delay }}"
      ignore_errors: true
