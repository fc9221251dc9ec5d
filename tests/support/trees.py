"""Seeded trees with a stack in them, whose reads and writes can be compared with plain Terraform's."""

import json
import os
import random
import stat
from pathlib import Path

NAMES = ["data", "a b", ".hidden", "é", "it's", "x.y", "-dash", "[1]", "lib", "#tag"]
SUFFIXES = [".yml", ".txt", ".json"]
# What Terraform and tfgate keep for themselves.
OWN = (".terraform", "terraform.tfstate", ".tfgate", "tfgate_")


class Tree:
    """A random tree in root, with a stack at root/stack."""

    def __init__(self, root, seed):
        self.root, self.random = Path(root), random.Random(seed)
        self.stack = Path(*self.random.sample(NAMES, self.random.randint(0, 2)), self.random.choice(["app", "my app"]))
        self.folders, self.files, self.variables = [self.stack, *self.stack.parents], [], {}
        (self.root / self.stack).mkdir(parents=True)
        for _ in range(8):
            self.folders.append(self.new_path())
            (self.root / self.folders[-1]).mkdir(mode=self.random.choice([0o755, 0o750, 0o700]))
        for _ in range(14):
            self.add_file()
        for _ in range(3):
            self.add_link()
        self.write_configuration()

    def new_path(self, suffix=""):
        while True:
            parent = self.stack if self.random.random() < 0.2 else self.random.choice(self.folders)
            path = parent / (self.random.choice(NAMES) + suffix)
            if not os.path.lexists(self.root / path):
                return path

    def add_file(self):
        path = self.new_path(self.random.choice(SUFFIXES))
        # Past 256 KiB a file is placed in another way.
        (self.root / path).write_text(str(path) + "." * self.random.choice([0, 0, 0, 0, 300_000]))
        (self.root / path).chmod(self.random.choice([0o644, 0o755, 0o664, 0o600]))
        self.files.append(path)

    def add_link(self):
        link = self.new_path(".link")
        # A link to a folder that holds a link could form a loop, which "**" follows without end in place too.
        empty = [path for path in self.folders if not any(path in other.parents for other in [*self.folders, link])]
        target = self.random.choice([*self.files, *empty, Path("dangling")])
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
        return ", ".join(["path.module", "basename(path.cwd)", *(self.read(module) for _ in range(5))])

    def command(self, number):
        """A shell command that changes the tree, and no file that the configuration reads."""
        folder = os.path.relpath(self.random.choice(self.folders), self.stack)
        old = self.new_path(f".old{number}")
        (self.root / old).write_text("old" * self.random.choice([1, 100_000]))
        old, new = f'"./{os.path.relpath(old, self.stack)}"', f'"./{folder}/new{number}"'
        inside = os.path.normpath(old[1:-1])[:3] != "../"
        ways = [f"echo {number} >{new}", f"mkdir -p {new}/empty {new}/d && echo x >{new}/d/f", f"ln -s nowhere {new}"]
        ways += [f"echo more >>{old}", f"echo new >{old}.tmp && mv {old}.tmp {old}", f"cp {old} {new}"]
        # A source that a run removes from the work folder is back in the next run.
        return self.random.choice(ways if inside else [*ways, f"rm {old}", f"mv {old} {new}"])

    def write_configuration(self):
        commands = " && ".join(self.command(number) for number in range(4))
        outer, inner = self.random.choice(self.folders) / "outer", self.random.choice(self.folders) / "inner"
        source = "./" + os.path.relpath(outer, self.stack)
        if self.random.random() < 0.4:
            (self.root / self.stack / "linked").symlink_to(source)
            source = "./linked"
        texts = {
            inner: f'output "reads" {{ value = [{self.reads(inner)}] }}',
            outer: f'module "inner" {{ source = "./{os.path.relpath(inner, outer)}" }}\n'
            f'output "reads" {{ value = [module.inner.reads, {self.reads(outer)}] }}',
            self.stack: f'module "outer" {{ source = "{source}" }}\n'
            f'output "reads" {{ value = [module.outer.reads, {self.reads(self.stack)}] }}\n'
            f'resource "terraform_data" "w" {{\n provisioner "local-exec" {{ command = {json.dumps(commands)} }}\n}}\n',
        }
        texts[self.stack] += "".join(f'variable "{name}" {{}}\n' for name in self.variables)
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
        children[:] = [name for name in children if not name.startswith(OWN)]
        for name in children + [name for name in files if not name.startswith(OWN)]:
            found[Path(folder, name).relative_to(root)] = describe(Path(folder, name))
    return found
