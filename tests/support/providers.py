"""Stacks that install their providers from zipped packages."""

import shutil

from . import mirror
from .sandbox import statuses
from .tools import MIRROR

LOCK = ".terraform.lock.hcl"
NAMES = "abcd"
VERSIONS = {"null": "3.3.0", "random": "3.9.0"}
# While this applies, its provider's program runs, and cannot be written.
SLOW = 'resource "null_resource" "a" {\n provisioner "local-exec" { command = "sleep 1" }\n}\n'
MAC, OTHER_MAC = "h1:" + "A" * 43 + "=", "h1:" + "z" * 42 + "A="


class Site:
    """Four stacks, each in its own folder, and a count of the providers that Terraform unpacks."""

    def __init__(self, box):
        self.box, self.plain = box, box.binary
        self.registry = mirror.REGISTRIES[box.tool.startswith("tofu")]
        self.zips = {name: mirror.pack(box, name, version, self.program(name)) for name, version in VERSIONS.items()}
        self.log = box.write("init.log", "")
        box.binary = box.script(
            f"bin/{box.tool}",
            f"""\
            [ "$1" = init ] || exec {self.plain} "$@"
            said=$({self.plain} "$@")
            code=$?
            echo "$said" | tee -a {self.log}
            exit $code
            """,
        )
        for name in NAMES:
            box.write(f"{name}/main.tf", SLOW)
        box.deploy({name: {"path": name} for name in NAMES})
        self.cache = box.root / ".tfgate/providers"

    def program(self, name, root=MIRROR):
        (found,) = (root / self.registry / "hashicorp" / name).glob("*/linux_amd64/terraform-provider-*")
        return found

    def lock(self, stack, *hashes):
        """Writes a lock file for the null provider."""
        lines = "".join(f'    "{checksum}",\n' for checksum in sorted(hashes))
        command = self.box.tool.split("-")[0]
        return self.box.write(
            f"{stack}/{LOCK}",
            f'# This file is maintained automatically by "{command} init".\n'
            "# Manual edits may be lost in future updates.\n\n"
            f'provider "{self.registry}/hashicorp/null" {{\n  version = "3.3.0"\n  hashes = [\n{lines}  ]\n}}\n',
        )

    def lock_as_on_a_mac(self):
        for name in NAMES:
            self.lock(name, OTHER_MAC if name == "b" else MAC, self.zips["null"])

    def after_plain_init(self, stack):
        """The lock file as plain Terraform leaves it."""
        folder = self.box.root / "plain" / stack
        shutil.copytree(self.box.root / stack, folder)
        self.box.run(self.plain, "init", cwd=folder)
        return (folder / LOCK).read_bytes()

    def lock_here(self):
        locked = self.after_plain_init("a")
        for name in NAMES:
            (self.box.root / name / LOCK).write_bytes(locked)
        return locked

    def keep_only_the_cache(self):
        shutil.rmtree(self.box.root / ".tfgate/work")

    def installs(self):
        count = self.log.read_text().count("- Installed hashicorp/")
        self.log.write_text("")
        return count

    def copies(self, name):
        return len([path for path in self.box.root.glob(f".tfgate/**/terraform-provider-{name}*") if path.is_file()])

    def apply(self, **options):
        return set(statuses(self.box.stacks(max_parallel=4, **options)).values())
