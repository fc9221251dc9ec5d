"""Seeded trees with a stack in them, whose reads and writes can be compared with plain Terraform's."""

import json
import os
import random
import stat
from pathlib import Path

NAMES = ["data", "a b", ".hidden", "é", "it's", "x.y", "-dash", "[1]", "lib", "#tag"]
SUFFIXES = [".yml", ".txt", ".json"]
FEATURES = ["lists its folder", "packs", "walks", "owns files", "computes a path", "reads a state"]
# The stack whose state is read. It sorts last, so nothing but that read can put it first.
BASE = """
terraform {
  backend "local" { path = "../base.tfstate" }
}
resource "terraform_data" "a" { input = "from the base" }
output "text" { value = terraform_data.a.output }
"""


class Tree:
    """A random tree in site/tree, with a stack at its path stack. The same seed gives the same tree."""

    def __init__(self, site, seed):
        self.site = Path(site)
        self.root = self.site / "tree"
        self.random = random.Random(seed)
        self.features = set(self.random.sample(FEATURES, self.random.randint(1, 3)))
        self.stack = Path(*self.random.sample(NAMES, self.random.randint(0, 2)), self.random.choice(["app", "my app"]))
        self.folders = [self.stack, *self.stack.parents]
        self.files = []
        self.variables = {}
        (self.root / self.stack).mkdir(parents=True)
        for _ in range(8):
            self.folders.append(self.new_path())
            (self.root / self.folders[-1]).mkdir(mode=self.random.choice([0o755, 0o750, 0o700]))
        for _ in range(14):
            self.add_file()
        for _ in range(3):
            self.add_link()
        self.write_configuration()

    @property
    def sees_whole_folders(self):
        return bool(self.features & {"lists its folder", "packs", "walks"})

    @property
    def needs_providers(self):
        return bool(self.features & {"packs", "owns files"})

    def new_path(self, suffix=""):
        while True:
            parent = self.stack if self.random.random() < 0.2 else self.random.choice(self.folders)
            path = parent / (self.random.choice(NAMES) + suffix)
            if not os.path.lexists(self.root / path):
                return path

    def add_file(self):
        path = self.new_path(self.random.choice(SUFFIXES))
        (self.root / path).write_text(str(path))
        (self.root / path).chmod(self.random.choice([0o644, 0o755, 0o664, 0o600]))
        self.files.append(path)

    def add_link(self):
        link = self.new_path(".link")
        # A link to a folder that holds a link could form a loop, which "**" follows without end in place too.
        empty = [path for path in self.folders if not any(path in other.parents for other in [*self.folders, link])]
        # Terraform fails on a dangling link in what it lists or packs.
        dangling = [] if self.sees_whole_folders else [Path("dangling")]
        target = self.random.choice([*self.files, *empty, *dangling])
        if target in empty:
            self.folders.remove(target)
        (self.root / link).symlink_to(os.path.relpath(target, link.parent))

    def expression(self, target, module):
        """One of the ways to write a path to target, in a module at this place."""
        relative = os.path.relpath(target, self.stack)
        ways = [
            json.dumps(relative),
            json.dumps("${path.root}/" + relative),
            json.dumps("${path.cwd}/" + relative),
            json.dumps("${abspath(path.root)}/" + relative),
            json.dumps("${dirname(path.cwd)}/" + os.path.relpath(target, self.stack.parent)),
            json.dumps("${path.module}/" + os.path.relpath(target, module)),
            f'join("/", {json.dumps(relative.split("/"))})',
        ]
        if module == self.stack and self.random.random() < 0.2:
            self.variables[f"v{len(self.variables)}"] = relative
            return f"var.v{len(self.variables) - 1}"
        return self.random.choice(ways)

    def read(self, module):
        file, folder = self.random.choice(self.files), self.random.choice(self.folders)
        pattern = self.random.choice(["*.yml", "**/*.txt", "*/*.txt", "**/*.yml"])
        return self.random.choice(
            [
                f"filesha1({self.expression(file, module)})",
                f"fileexists({self.expression(file, module)})",
                f"fileexists({self.expression(folder / 'missing', module)})",
                f'fileset({self.expression(folder, module)}, "{pattern}")',
                f'fileset({self.expression(Path("."), module)}, "{pattern}")',
            ]
        )

    def reads(self, module):
        reads = ["path.module", "path.cwd", "abspath(path.module)", *(self.read(module) for _ in range(5))]
        if "lists its folder" in self.features:
            pattern = self.random.choice(["*", "**", "*.tf*", ".*", "*.json"])
            reads.append(f'fileset({self.expression(self.stack, module)}, "{pattern}")')
        return ", ".join(reads)

    def shell_path(self, target):
        return f'"./{os.path.relpath(target, self.stack)}"'

    def some_folder(self):
        return self.random.choice([self.stack, self.random.choice(self.folders)])

    def change(self, number):
        """A shell command that changes the tree, and no file that the configuration reads."""
        path = self.new_path(f".old{number}")
        (self.root / path).write_text("old")
        old = self.shell_path(path)
        new = self.shell_path(self.random.choice(self.folders) / f"new{number}")
        ways = [
            f"echo {number} >{new}",
            f"mkdir -p {new}/empty {new}/d && echo x >{new}/d/f",
            f"ln -s nowhere {new}",
            f"echo more >>{old}",
            f"echo new >{old}.tmp && mv {old}.tmp {old}",
            f"cp {old} {new}",
            f"rm {old}",
            f"mv {old} {new}",
        ]
        return self.random.choice(ways)

    def walks(self):
        """Shell commands that note what they find, beside the tree."""
        return [
            f"find {self.shell_path(self.some_folder())} -printf '%p %y\\n' | sort >{self.site}/found",
            f"tar -cf - {self.shell_path(self.some_folder())} -P | tar -tPf - | sort >{self.site}/packed",
        ]

    def archive(self):
        source = self.random.choice([self.stack, self.random.choice(self.files).parent])
        target = Path("../dist/code.zip")
        if "lists its folder" not in self.features and source not in [self.stack, *self.stack.parents]:
            target = self.stack / "build/code.zip"
        return f"""
            data "archive_file" "code" {{
              type        = "zip"
              source_dir  = {self.expression(source, self.stack)}
              output_path = {json.dumps(os.path.relpath(self.root / target, self.root / self.stack))}
            }}"""

    def owned_files(self):
        paths = [self.expression(self.some_folder() / f"owned{number}", self.stack) for number in range(2)]
        return f"""
            resource "local_file" "owned" {{
              count      = 2
              filename   = [{", ".join(paths)}][count.index]
              content    = "owned"
              depends_on = [terraform_data.commands]
            }}"""

    def computed_path(self):
        return f"""
            resource "terraform_data" "path" {{ input = {self.expression(self.random.choice(self.files), self.stack)} }}
            output "computed" {{ value = file(terraform_data.path.output) }}"""

    def remote_state(self):
        (self.site / "z-base").mkdir()
        (self.site / "z-base/main.tf").write_text(BASE)
        path = os.path.relpath(self.site / "base.tfstate", self.root / self.stack)
        return f"""
            data "terraform_remote_state" "base" {{
              backend = "local"
              config  = {{ path = "{path}" }}
            }}
            output "remote" {{ value = data.terraform_remote_state.base.outputs.text }}"""

    def root_module(self, source):
        commands = [self.change(number) for number in range(4)]
        if "walks" in self.features:
            commands = self.walks() + commands
        blocks = [
            f"""
            module "outer" {{ source = "{source}" }}
            locals {{ reads = [module.outer.reads, {self.reads(self.stack)}] }}
            output "reads" {{ value = local.reads }}
            resource "terraform_data" "commands" {{
              input = jsonencode(local.reads) # so they are read before the commands change the tree
              provisioner "local-exec" {{ command = {json.dumps(" && ".join(commands))} }}
            }}"""
        ]
        makers = {
            "packs": self.archive,
            "owns files": self.owned_files,
            "computes a path": self.computed_path,
            "reads a state": self.remote_state,
        }
        blocks += [make() for feature, make in makers.items() if feature in self.features]
        blocks += [f'variable "{name}" {{}}' for name in self.variables]
        return "\n".join(blocks) + "\n"

    def write_configuration(self):
        outer = self.random.choice(self.folders) / "outer"
        inner = self.random.choice(self.folders) / "inner"
        source = "./" + os.path.relpath(outer, self.stack)
        if self.random.random() < 0.4:
            (self.root / self.stack / "linked").symlink_to(source)
            source = "./linked"
        texts = {
            inner: f'output "reads" {{ value = [{self.reads(inner)}] }}',
            outer: f'module "inner" {{ source = "./{os.path.relpath(inner, outer)}" }}\n'
            f'output "reads" {{ value = [module.inner.reads, {self.reads(outer)}] }}',
            self.stack: self.root_module(source),
        }
        for folder, text in texts.items():
            (self.root / folder).mkdir(exist_ok=True)
            (self.root / folder / "main.tf").write_text(text)
        settings = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.variables.items())
        (self.root / self.stack / "terraform.tfvars").write_text(settings)


def describe(path):
    info = path.lstat()
    if path.is_symlink():
        return os.readlink(path)
    return stat.S_IMODE(info.st_mode), None if path.is_dir() else path.read_bytes()


def content(root):
    """Each entry below root, by its relative path."""
    found = {}
    for folder, children, files in os.walk(root):
        for name in children + files:
            found[Path(folder, name).relative_to(root)] = describe(Path(folder, name))
    return found
