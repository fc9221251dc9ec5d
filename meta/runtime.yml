---
requires_ansible: ">=2.15.0"
action_groups:
  terraform:
    - terraform
    - terraform_output
  stacks:
    - terraform_stacks
    - terraform_gitops
