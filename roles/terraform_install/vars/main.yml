---
# Comments, blank lines, a byte order mark and a leading v are no part of the version.
terraform_install_wanted: "{{ terraform_install_version | default('') | string
  or terraform_install_named.content | b64decode }}"
terraform_install_exact: "{{ terraform_install_wanted | regex_replace('\uFEFF|#.*', '') | trim | regex_replace('^v', '') }}"

terraform_install_home: "{{ terraform_install_dir }}/{{ terraform_install_product }}-{{ terraform_install_exact }}"
terraform_install_release: "{{ terraform_install_mirror.rstrip('/') }}/{{ 'v' if terraform_install_product == 'tofu' else ''
  }}{{ terraform_install_exact }}/{{ terraform_install_product }}_{{ terraform_install_exact }}"
terraform_install_machine: "{{ terraform_install_uname.stdout.split()[1] }}"
terraform_install_platform: "{{ terraform_install_uname.stdout.split()[0] | lower }}_{{
  {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(terraform_install_machine, terraform_install_machine) }}"
