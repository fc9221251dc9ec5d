---
namespace: tfgate
name: terraform
version: 2.0.0
readme: README.md
authors: [The tfgate authors]
description: Run Terraform and OpenTofu from Ansible and Jenkins, with truthful dry runs and exact approvals
license: [GPL-3.0-or-later]
tags: [infrastructure, cloud, terraform, opentofu]
repository: https://github.com/tfgate/tfgate
# ansible-galaxy does not read .gitignore.
build_ignore:
  - .*
  - "*/.*"
  - "*.tfstate"
  - "*.tfstate.*"
  - "*.tfplan"
  - "*.tar.gz"
  - "*/__pycache__"
  - "*_test.go"
  - "*/testdata"
  - ansible.cfg
  - collections
  - playbooks/collections
  - demo.yml
  - dist
  - scripts
  - tests
  - Makefile
  - pyproject.toml
