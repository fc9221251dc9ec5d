"""A generated deployment whose stacks depend on things in many ways, and edits of anything in it."""

import os
import random
import re

# Each gives a stack's value some way to depend on something: its files, from the stack's folder, and an expression.
WAYS = {
    "literal": ({}, '"v0"'),
    "own file": ({"own.txt": "v0"}, 'file("${path.module}/own.txt")'),
    "outside file": ({}, 'filesha256("../../shared/a.txt")'),
    "computed path": (
        {"path.tf": 'locals { where = format("%s/../../shared/%s.txt", path.root, var.pick) }'},
        "file(local.where)",
    ),
    "absolute path": ({}, 'file("ROOT/shared/b.txt")'),
    "optional file": ({}, 'fileexists("../../shared/new0.txt")'),
    "names": ({}, 'join(",", fileset("../../shared", "**/*.txt"))'),
    "each file": ({}, 'join(",", [for f in fileset("../..", "shared/users/*") : file("../../${f}")])'),
    "template": ({}, 'templatefile("../../shared/page.tpl", { name = "b" })'),
    "module": ({"m.tf": 'module "m" { source = "../../modules/outer" }'}, "module.m.value"),
    "module for each": (
        {"e.tf": 'module "e" {\n source = "../../modules/reader"\n for_each = toset(["a", "b"])\n name = each.key\n}'},
        'join(",", values(module.e)[*].value)',
    ),
    "linked module": ({"l.tf": 'module "l" { source = "../../modules/current" }'}, "module.l.value"),
    "linked file": ({}, 'file("link.txt")'),
    "json": ({"j.tf.json": '{"locals": {"j": "${file(\\"../../shared/c.txt\\")}"}}'}, "local.j"),
    "auto file": ({"a.auto.tfvars": 'auto = "v0"'}, "var.auto"),
    "shared variables": ({}, "var.shared"),
    "file's variable": ({}, "var.direct"),
    "inherited variable": ({}, "var.inherited"),
    "stack's env": ({}, "var.from_env"),
    "watched": ({}, 'file(replace("../../shared/watched/X.txt", "X", "w"))'),
}
SHARED = {
    **{f"shared/{name}.txt": "v0" for name in ("a", "b", "c", "linked", "users/ann", "watched/w", "unread/x")},
    "shared/page.tpl": 'v0 ${file("../../shared/${name}.txt")}',
    "shared/all.tfvars": 'shared = "v0"\npick = "a"',
    "modules/outer/main.tf": 'module "i" { source = "../inner" }\noutput "value" { value = "v0${module.i.value}" }',
    "modules/inner/main.tf": 'output "value" { value = "v0${file("${path.module}/../../shared/c.txt")}" }',
    "modules/reader/main.tf": 'variable "name" {}\noutput "value" { value = file("../../shared/${var.name}.txt") }',
    "modules/one/main.tf": 'output "value" { value = "one v0" }',
    "modules/two/main.tf": 'output "value" { value = "two v0" }',
    "README.md": "v0",
}
VARIABLES = ("auto", "shared", "pick", "direct", "inherited", "from_env", "upstream")
NAMES = ("a", "b", "c")


class Mutant:
    def __init__(self, box, seed):
        self.box, self.random, self.version = box, random.Random(seed), 0
        self.files = []
        self.stacks = {}
        for name, text in SHARED.items():
            self.write(name, text)
        self.link("modules/current", "one")
        for number, name in enumerate(NAMES):
            self.add_stack(name, NAMES[:number])
        self.save()

    def write(self, name, text):
        self.files.append(self.box.write(name, text.replace("ROOT", str(self.box.root))))

    def link(self, name, target):
        (self.box.root / name).unlink(missing_ok=True)
        (self.box.root / name).symlink_to(target)

    def add_stack(self, name, earlier):
        ways = self.random.sample(sorted(WAYS), 4)
        for way in ways:
            for file, text in WAYS[way][0].items():
                self.write(f"stacks/{name}/{file}", text)
        values = ", ".join(["var.upstream", *(WAYS[way][1] for way in ways)])
        self.write(
            f"stacks/{name}/main.tf",
            "".join(f'variable "{variable}" {{ default = "" }}\n' for variable in VARIABLES)
            + f'resource "terraform_data" "a" {{ input = jsonencode([{values}]) }}\n'
            + 'output "sum" { value = md5(terraform_data.a.input) }\n',
        )
        self.link(f"stacks/{name}/link.txt", "../../shared/linked.txt")
        self.stacks[name] = {"path": f"stacks/{name}", "variables_files": ["shared/all.tfvars"]}
        if "watched" in ways:
            self.stacks[name]["watch"] = ["shared/watched/*"]
        if earlier and self.random.random() < 0.5:
            self.stacks[name]["inputs"] = {"upstream": f"{self.random.choice(earlier)}.outputs.sum"}

    def save(self):
        self.box.deploy(self.stacks)

    def mutate(self):
        """Makes one edit, and says which."""
        self.version += 1
        edits = [self.edit_file] * 6 + [self.add_file, self.remove_file, self.retarget, self.pick, self.set_variable]
        edit = self.random.choice([*edits, self.set_variable, self.change_state])
        return f"{edit.__name__} {edit()}"

    def edit_file(self):
        """It keeps the file's size and time, as a careless tool might."""
        path = self.random.choice([path for path in self.files if re.search(r"\bv\d\b", path.read_text())])
        before = path.stat()
        path.write_text(re.sub(r"\bv\d\b", f"v{self.version}", path.read_text()))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return path

    def add_file(self):
        stack = f"stacks/{self.random.choice(NAMES)}"
        name, text = self.random.choice(
            [
                ("shared/new0.txt", "v0"),
                (f"shared/users/new{self.version}", "v0"),
                (f"{stack}/z.auto.tfvars", f'auto = "v{self.version}"'),
                (f"{stack}/new{self.version}.tf", f'resource "terraform_data" "n{self.version}" {{}}'),
                (f"modules/inner/new{self.version}.tf", f'resource "terraform_data" "n{self.version}" {{}}'),
            ]
        )
        self.write(name, text)
        return name

    def remove_file(self):
        optional = [path for path in self.files if re.search(r"users/|unread/|/new\d|auto", str(path))]
        if not optional:
            return "nothing"
        path = self.random.choice(optional)
        self.files = [other for other in self.files if other != path]
        path.unlink()
        return path

    def retarget(self):
        link = ("modules/current", "two"), (f"stacks/{self.random.choice(NAMES)}/link.txt", "../../README.md")
        self.link(*(chosen := self.random.choice(link)))
        return chosen

    def pick(self):
        path = self.box.root / "shared/all.tfvars"
        path.write_text(re.sub('pick = "."', f'pick = "{self.random.choice("abc")}"', path.read_text()))

    def set_variable(self):
        stack, value = self.stacks[self.random.choice(NAMES)], f"v{self.version}"
        place = self.random.choice(["variables", "env", "inherited"])
        if place == "inherited":
            self.box.env["TF_VAR_inherited"] = value
        else:
            stack[place] = {"direct" if place == "variables" else "TF_VAR_from_env": value}
        self.save()
        return place

    def change_state(self):
        state = self.box.root / f".tfgate/state/d/{self.random.choice(NAMES)}/terraform.tfstate"
        self.box.cli("state", "rm", f"-state={state}", "terraform_data.a", cwd=self.box.temp)
        return state
