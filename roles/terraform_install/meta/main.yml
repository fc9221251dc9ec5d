---
galaxy_info:
  author: The tfgate authors
  description: Install one version of Terraform or OpenTofu, with its checksum verified
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
