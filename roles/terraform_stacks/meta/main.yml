---
galaxy_info:
  author: The tfgate authors
  description: Run a deployment of dependent stacks, and show the result
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
