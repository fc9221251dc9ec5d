"""A Terragrunt tree with a bucket of its own, and the proof that its conversion does the same."""

import json
import textwrap

from .sandbox import statuses
from .tools import tfgate_binary

# Its outputs change with REVISION, which a test raises in the module and not in Terragrunt's files.
NETWORK = """
variable "name" { type = string }
variable "cidr" { default = "10.0.0.0/16" }
locals { revision = REVISION }
resource "terraform_data" "network" { input = [var.name, var.cidr] }
output "id" { value = "vpc-${var.name}-${local.revision}" }
output "cidr" { value = var.cidr }
output "port" { value = 8000 + local.revision }
output "ha" { value = local.revision > 1 }
output "subnets" { value = [for zone in ["a", "b"] : "${var.name}-${zone}${local.revision}"] }
output "tags" { value = { owner = var.name, revision = tostring(local.revision) } }
"""

REMOTE_STATE = """
remote_state {
  backend  = "s3"
  disable_init = tobool(get_env("NO_INIT", "false"))
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config = {
    bucket         = "BUCKET"
    key            = "KEY"
    region         = "us-east-1"
    use_path_style = true
    use_lockfile   = true

    skip_bucket_versioning = true
    s3_bucket_tags         = { team = "platform" }
  }
}
"""


GENERATED_BACKEND = """
generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<END
terraform {
  backend "s3" {
    bucket = "BUCKET"
    key    = "KEY"
    region = "us-east-1"
  }
}
END
}
"""


def remote_state(key="${path_relative_to_include()}/terraform.tfstate"):
    return REMOTE_STATE.replace("KEY", key)


def echo_module(types):
    """A module whose output `seen` has each variable as it arrived. A type of None is left out."""
    text = ""
    for name, kind in types.items():
        declared = f"  type = {kind}\n" if kind else ""
        text += f'variable "{name}" {{\n{declared}  default = null\n}}\n'
    seen = ", ".join(f"{name} = var.{name}" for name in types)
    text += f'resource "terraform_data" "seen" {{ input = jsonencode({{ {seen} }}) }}\n'
    return text + f'output "seen" {{ value = {{ {seen} }} }}\n'


class Tree:
    def __init__(self, box, aws, files, name="tree"):
        self.box, self.aws, self.files, self.bucket = box, aws, files, aws.bucket()
        self.dir = box.root / name / "live"
        box.env |= aws.env | {"TG_TF_PATH": box.binary, "TG_NON_INTERACTIVE": "true", "TG_NO_COLOR": "true"}
        self.write(revision=1)

    def write(self, revision):
        for name, text in self.files.items():
            text = textwrap.dedent(text).replace("BUCKET", self.bucket).replace("REVISION", str(revision))
            self.box.write(self.dir / name, text)

    def terragrunt(self, *args):
        return self.box.run("terragrunt", *args, cwd=self.dir)

    def apply_with_terragrunt(self):
        self.terragrunt("run", "--all", "apply")

    def on_disk(self):
        return {path: path.is_file() and path.read_bytes() for path in self.dir.rglob("*")}

    def convert(self, ok=True):
        """Saves the deployment file, and gives the run."""
        before = self.on_disk(), self.aws.objects(self.bucket)
        run = self.box.run(tfgate_binary(), "convert", ".", cwd=self.dir, ok=ok)
        assert (self.on_disk(), self.aws.objects(self.bucket)) == before
        if ok:
            (self.dir / "deployment.yml").write_text(run.stdout)
        return run

    def tfgate(self, command, *args, ok=True):
        return self.box.run(tfgate_binary(), command, "deployment.yml", *args, cwd=self.dir, ok=ok)

    def stacks(self, **options):
        return self.box.stacks(src=str(self.dir / "deployment.yml"), **options)

    def states(self):
        """What each unit's state holds, but for ids, by its key."""
        found = {}
        for key, text in self.aws.objects(self.bucket).items():
            if "tfgate.ledger." not in key:
                state = json.loads(text)
                inputs = {r["name"]: [i["attributes"]["input"] for i in r["instances"]] for r in state["resources"]}
                found[key] = {"outputs": state["outputs"], "inputs": inputs}
        return found


def prove(box, aws, files, *preparation):
    """Gives the tree that tfgate alone has applied. An empty plan would not prove the wiring, so there are twins."""
    theirs, ours = Tree(box, aws, files, "theirs"), Tree(box, aws, files, "ours")
    for tree in (theirs, ours):
        if preparation:
            tree.terragrunt(*preparation)

    theirs.apply_with_terragrunt()
    first = theirs.states()
    theirs.convert()
    assert list(statuses(theirs.stacks(check=True)).values()) == ["unchanged"] * len(first)

    assert "mock" not in ours.convert().stdout
    ours.stacks()
    assert ours.states() == first

    for tree in (theirs, ours):
        tree.write(revision=2)
    theirs.apply_with_terragrunt()
    ours.stacks()
    assert ours.states() == theirs.states() != first
    return ours
