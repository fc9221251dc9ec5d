---
terraform_gitops_endpoint: "{{ terraform_gitops_greeted.results | selectattr('status', 'defined') | last }}"
terraform_gitops_etcd_answers: >-
  {{ terraform_gitops_greeted.results + terraform_gitops_called.results if 'etcd' in terraform_gitops_start else [] }}
