---
- name: Write the record to etcd, and free the lock
  ansible.builtin.include_tasks: etcd.yml
  vars:
    terraform_gitops_calls: "{{ tf_output.etcd_release | default(terraform_gitops_start.etcd_release) }}"
  when: "'etcd' in terraform_gitops_start and not ansible_check_mode"

- name: Settle the result, and run the hook's command
  tfgate.terraform.terraform_gitops:
    step: finish
    run_id: "{{ terraform_gitops_start.run_id }}"
    etcd_answers: "{{ terraform_gitops_etcd_answers }}"
    outcome: "{{ tf_output.outcome | default({}) }}"
  register: terraform_gitops_finish
  no_log: true

- name: Push the metrics, and call the hook
  ansible.builtin.uri:
    url: "{{ item.url }}"
    method: "{{ item.method }}"
    headers: "{{ item.headers }}"
    body: "{{ item.body | default(omit) }}"
    ca_path: "{{ item.ca_path | default(omit) }}"
    client_cert: "{{ item.client_cert | default(omit) }}"
    client_key: "{{ item.client_key | default(omit) }}"
    status_code: [200, 201, 202, 204]
    use_netrc: false
  loop: "{{ terraform_gitops_finish.requests }}"
  register: terraform_gitops_sent
  ignore_errors: true
  no_log: true

- name: Show the result
  ansible.builtin.debug:
    msg: "{{ (tf_output.summary | default('')).splitlines() + terraform_gitops_finish.notes + terraform_gitops_unsent
      + ['Result: ' ~ terraform_gitops_finish.outcome.result] }}"
  vars:
    terraform_gitops_refused: "{{ terraform_gitops_sent.results | default([]) | select('failed') }}"
    terraform_gitops_unsent: "{{ terraform_gitops_refused | map(attribute='item.purpose')
      | zip(terraform_gitops_refused | map(attribute='msg')) | map('join', ' failed: ') | list }}"
  # The run's own failure has been reported, and stands.
  failed_when: terraform_gitops_finish.outcome.result == 'failure' and tf_output is not failed
