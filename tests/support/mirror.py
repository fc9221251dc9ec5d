"""A mirror of zipped providers. As from a registry, Terraform must unpack one to install it."""

import hashlib
import json
import zipfile

REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")


def pack(box, name, version, program, registries=REGISTRIES):
    """Adds a provider, and returns its archive's checksum as a lock file has it. Terragrunt reads only this layout."""
    archive = f"terraform-provider-{name}_{version}_linux_amd64.zip"
    for registry in registries:
        folder = f"mirror/{registry}/hashicorp/{name}"
        box.write(f"{folder}/index.json", json.dumps({"versions": {version: {}}}))
        listing = box.write(f"{folder}/{version}.json", json.dumps({"archives": {"linux_amd64": {"url": archive}}}))
        with zipfile.ZipFile(listing.with_name(archive), "w") as zipped:
            zipped.write(program, program.name)
    include = json.dumps([f"{registry}/*/*" for registry in registries])
    mirror = f'filesystem_mirror {{\n path = "{box.root}/mirror"\n include = {include}\n}}'
    box.env["TF_CLI_CONFIG_FILE"] = str(box.write("packed.tfrc", f"provider_installation {{\n{mirror}\n}}\n"))
    with listing.with_name(archive).open("rb") as packed:
        return "zh:" + hashlib.file_digest(packed, "sha256").hexdigest()
