"""Save a plan, change one thing that its apply depends on: the apply is refused, or does just what was approved."""

import json
import random
import shutil
from dataclasses import dataclass

from support.sandbox import resource_names

# How a provisioner comes to run the script: its attributes, and where the script lies in the repository.
WAYS = [
    ('command = "sh run.sh"', "app/run.sh"),
    ('command = "./bin/run"', "app/bin/run"),
    ("command = \"sh '${path.module}/../my scripts/run.sh'\"", "my scripts/run.sh"),
    ('command = "sh ${abspath(path.root)}/../scripts/run.sh"', "scripts/run.sh"),
    ('command = "cd ../scripts && sh run.sh"', "scripts/run.sh"),
    ('command = "sh run.sh"\n working_dir = "../scripts"', "scripts/run.sh"),
    ('command = "sh scripts/run.sh"\n working_dir = ".."', "scripts/run.sh"),
    ('command = "sh ../scripts/${var.script}.sh"', "scripts/run.sh"),
    ('command = "sh ../scripts/${terraform_data.name.output}.sh"', "scripts/run.sh"),
    ('command = "sh ${terraform_data.folder.output}/run.sh"', "scripts/run.sh"),
    ('command = "sh $SCRIPT"\n environment = { SCRIPT = "../scripts/run.sh" }', "scripts/run.sh"),
    ('command = "for f in ../scripts/*.sh; do sh $f; done"', "scripts/run.sh"),
    ('command = "../scripts/run.sh"\n interpreter = ["sh"]', "scripts/run.sh"),
    ('command = file("../scripts/run.sh")', "scripts/run.sh"),
    ('command = templatefile("${path.module}/run.tpl", {})', "app/run.tpl"),
    ('command = "sh calls-lib.sh"', "lib/inner.sh"),
    ('command = "sh link"', "lib/linked.sh"),
    ('command = "sh goes-up.sh"', "far/inner.sh"),
    ('command = "make -s -C ../build"', "lib/made.sh"),
]
APP = """
variable "script" { default = "run" }
variable "size" { default = "unset" }
variable "zone" { default = "unset" }
resource "terraform_data" "name" { input = "run" }
resource "terraform_data" "folder" { input = "../scripts" }
module "m" { source = "../modules/m" }
resource "terraform_data" "run" {
  depends_on = [module.m]
  provisioner "local-exec" {
    %s
  }
  provisioner "local-exec" { command = "echo ${var.size} ${var.zone} ${terraform.workspace} $COLOUR >>$SEEN" }
}
"""
MODULE = """
resource "terraform_data" "in_module" {
  provisioner "local-exec" { command = "sh ${path.module}/setup.sh" }
}
"""
APPROVED = ["module", "script", "small a default blue"]


@dataclass
class Scene:
    box: object
    script: str
    settings: dict
    # The options that only a deployment has are None for a project.
    stack: dict | None

    def write(self, name, text):
        self.box.script(f"repo/{name}", text)

    def replace(self, name, old, new):
        path = self.box.root / "repo" / name
        path.write_text(path.read_text().replace(old, new))

    def run(self, **options):
        if self.stack is None:
            self.box.env["COLOUR"] = "blue"
            return self.box.module(plan_file=self.box.root / "saved.tfplan", **self.settings, **options)
        self.box.deploy({"app": self.stack | self.settings})
        return self.box.stacks(plan_dir="plans", **options)

    def plan(self):
        """Gives the digest."""
        result = self.run(state="planned")
        return result["plan"]["digest"] if self.stack is None else result["digest"]

    def state(self):
        if self.stack is not None:
            return self.box.stack_state("app")
        path = self.box.project / "terraform.tfstate"
        return path.read_text() if path.exists() else ""


def edit_the_script(scene):
    scene.replace(scene.script, "echo script", "echo edited")


def remove_the_script(scene):
    (scene.box.root / "repo" / scene.script).unlink()


def link_the_script_elsewhere(scene):
    scene.write("other/else.sh", "echo other >>$SEEN\n")
    remove_the_script(scene)
    (scene.box.root / "repo" / scene.script).symlink_to(scene.box.root / "repo/other/else.sh")


def add_a_script(scene):
    scene.write("scripts/added.sh", "echo added >>$SEEN\n")


def edit_the_modules_script(scene):
    scene.replace("modules/m/setup.sh", "echo module", "echo edited")


def edit_the_configuration(scene):
    scene.replace("app/main.tf", "echo ${var.size}", "echo edited")
    scene.replace("modules/m/main.tf", "sh ${path.module}/setup.sh", "echo edited >>$SEEN")


def change_a_variable(scene):
    scene.settings["variables"] = {"size": "large"}


def change_a_variables_file(scene):
    scene.replace("app/terraform.tfvars", '"a"', '"b"')


def change_the_workspace(scene):
    scene.settings["workspace"] = "other"


def change_the_env(scene):
    if scene.stack is not None:
        scene.stack["env"] = {"COLOUR": "red"}


def apply_in_another_folder(scene):
    other = scene.box.root / "repo/another"
    shutil.copytree(scene.box.project, other, symlinks=True, ignore=shutil.ignore_patterns(".terraform"))
    (other / "main.tf").write_text('variable "size" {}\nresource "terraform_data" "another" {}')
    if scene.stack is None:
        scene.box.project = other
    else:
        scene.stack["path"] = "repo/another"


def change_the_state(scene):
    state = {"version": 4, "terraform_version": "1.0.0", "serial": 3, "lineage": "another", "resources": []}
    state["outputs"] = {"made": {"value": "meanwhile", "type": "string"}}
    name = "repo/app/terraform.tfstate" if scene.stack is None else ".tfgate/state/d/app/terraform.tfstate"
    scene.box.write(name, json.dumps(state))


CHANGES = [
    *[edit_the_script] * 5,
    remove_the_script,
    link_the_script_elsewhere,
    add_a_script,
    edit_the_modules_script,
    edit_the_configuration,
    change_a_variable,
    change_a_variables_file,
    change_the_workspace,
    change_the_env,
    apply_in_another_folder,
    change_the_state,
]


def build(box, chance):
    attributes, script = chance.choice(WAYS)
    stack = chance.choice([None, {"path": "repo/app"}, {"path": "repo/app", "copy": True}])
    scene = Scene(box, script, {"variables": {"size": "small"}}, stack and stack | {"env": {"COLOUR": "blue"}})
    box.project = box.root / "repo/app"
    box.env["SEEN"] = str(box.root / "seen")
    box.write("repo/app/main.tf", APP % attributes)
    box.write("repo/app/terraform.tfvars", 'zone = "a"')
    box.write("repo/modules/m/main.tf", MODULE)
    scene.write("modules/m/setup.sh", "echo module >>$SEEN\n")
    scene.write("app/calls-lib.sh", 'sh "$(dirname "$0")/../lib/inner.sh"\n')
    scene.write("app/goes-up.sh", 'cd "$(dirname "$0")/.."\neval "$(cat far/inner.sh)"\n')
    box.write("repo/build/Makefile", "all:\n\tsh ../lib/made.sh\n")
    scene.write(script, "echo script >>$SEEN\n")
    (box.project / "link").symlink_to("../lib/linked.sh")
    if chance.random() < 0.7:
        box.commit(box.root / "repo")
    return scene


def seen(box):
    path = box.root / "seen"
    return path.read_text().splitlines() if path.exists() else []


def test_one_thing_changes_after_the_approval(box, seed):
    chance = random.Random(seed)
    scene = build(box, chance)
    digest = scene.plan()
    chance.choice(CHANGES)(scene)
    before = scene.state()
    result = scene.run(plan_digest=digest, ok=None)
    if result.get("failed"):
        assert seen(box) == [] and scene.state() == before, result["msg"]
    else:
        assert seen(box) == APPROVED
        assert resource_names(scene.state()) == ["folder", "in_module", "name", "run"]


def test_an_approval_that_nothing_has_touched_is_applied(box, seed):
    scene = build(box, random.Random(seed))
    scene.run(plan_digest=scene.plan())
    assert seen(box) == APPROVED
