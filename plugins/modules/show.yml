---
DOCUMENTATION:
  module: show
  short_description: Print a summary as plain text
  version_added: 1.1.0
  author: The tfgate authors
  description:
    - M(ansible.builtin.debug) would print a table in quotes, with its line ends escaped.
  attributes:
    check_mode: {description: It changes nothing., support: full}
  options:
    text: {description: "A text, or a list of lines.", type: raw, required: true}
    failure: {description: Then fail with this message., type: str}

EXAMPLES: |
  - name: Show the stacks
    tfgate.terraform.show:
      text: "{{ shop.brief }}"

RETURN: {}
