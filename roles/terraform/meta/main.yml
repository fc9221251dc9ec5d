---
galaxy_info:
  author: The tfgate authors
  description: Plan, apply or destroy one Terraform project, and show the result
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
