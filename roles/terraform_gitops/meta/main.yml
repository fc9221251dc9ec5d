---
galaxy_info:
  author: The tfgate authors
  description: One unattended, scheduled run of a deployment
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
