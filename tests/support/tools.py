"""The pinned tools, and an environment in which they reach nothing but loopback."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
TOOLS = REPO / ".tools"
# For the tests that do not ask for one, and on PATH.
DEFAULT_TOOL = os.environ.get("TEST_TOOL", "terraform")
# The releases whose plan files tfgate reads in place of `show -json`.
PROVEN = ["terraform", *(f"terraform-1.{minor}" for minor in (14, 13, 11, 10, 9)), "tofu", "tofu-1.9"]
BINARIES = {name: TOOLS / name / "bin" / name.split("-")[0] for name in [*PROVEN, "terraform-1.5", "terraform-0.13"]}
PLAYBOOK_COMMANDS = {
    "2.20": TOOLS / "test/bin/ansible-playbook",
    "2.15": TOOLS / "ansible-2.15/bin/ansible-playbook",
}
MIRROR = TOOLS / "providers/plugins"


@functools.cache
def base_environment():
    config = TOOLS / f"mirror-{os.getpid()}.tfrc"
    config.write_text(f'provider_installation {{\n  filesystem_mirror {{\n    path = "{MIRROR}"\n  }}\n}}\n')
    config = config.replace(TOOLS / "mirror.tfrc")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TF_", "TFGATE_", "ANSIBLE_", "AWS_"))}
    inherited.pop("CI", None)  # a build has no default state_dir
    on_path = (DEFAULT_TOOL, "test", "conftest", "terragrunt")
    go = json.loads(subprocess.check_output(["go", "env", "-json", "GOCACHE", "GOMODCACHE"]))
    return (
        inherited
        | go
        | {
            "PATH": os.pathsep.join([*(str(TOOLS / name / "bin") for name in on_path), os.environ["PATH"]]),
            "LC_ALL": "C.UTF-8",
            "XDG_CACHE_HOME": str(TOOLS / "cache"),
            "TF_CLI_CONFIG_FILE": str(config),
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "ANSIBLE_COLLECTIONS_PATH": str(REPO / "collections"),
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "ANSIBLE_NOCOLOR": "1",
        }
    )


@functools.cache
def tfgate_binary():
    """The binary that the action plugin builds."""
    code = "from plugins.plugin_utils import binary; print(binary.binary_for(binary.local_platform()))"
    built = subprocess.run(
        [sys.executable, "-c", code], cwd=REPO, env=base_environment(), stdout=subprocess.PIPE, text=True, check=True
    )
    return built.stdout.strip()
