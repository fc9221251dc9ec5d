---
argument_specs:
  main:
    short_description: Install one version of Terraform or OpenTofu, with its checksum verified
    description:
      - Each version has a folder of its own. The role sets C(terraform_install_binary) to the program's path.
      - It installs under C(--check) too, since a dry run needs the program.
    options:
      terraform_install_version:
        description: The exact version. By default, the one in the version file.
        type: str
      terraform_install_version_file:
        description: A file on the host that names the version.
        type: str
        default: .terraform-version
      terraform_install_product:
        description: Which program to install.
        type: str
        choices: [terraform, tofu]
        default: terraform
      terraform_install_mirror:
        description: The address that holds a folder for each version, laid out as the maker's. By default the maker's own.
        type: str
      terraform_install_checksum:
        description: The archive's SHA-256. By default it is taken from the C(SHA256SUMS) file on the mirror.
        type: str
      terraform_install_dir:
        description: Where the versions are kept.
        type: str
        default: ~/.local/share/tfgate
