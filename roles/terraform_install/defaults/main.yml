---
terraform_install_product: terraform
terraform_install_version_file: .terraform-version
terraform_install_dir: ~/.local/share/tfgate
terraform_install_mirror: "{{ 'https://github.com/opentofu/opentofu/releases/download' if terraform_install_product == 'tofu'
  else 'https://releases.hashicorp.com/terraform' }}"
