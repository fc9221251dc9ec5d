"""Each job with the aws provider against moto, beside plain Terraform, Terragrunt and the two Ansible modules."""

import itertools
import os
import shutil
from pathlib import Path

from support import mirror, servers
from support.sandbox import MODULE
from support.tools import MIRROR, TOOLS

from .timing import compare

TARGET, ROUNDS = 1.1, 5
REGISTRY, VERSION = "registry.terraform.io", "6.46.0"
PROJECT = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}
variable "step" { type = string }
resource "aws_ssm_parameter" "a" {
  count     = 10
  name      = "bench-${count.index}"
  type      = "String"
  value     = var.step
  overwrite = true
}
output "names" { value = aws_ssm_parameter.a[*].name }
"""
GATED = {"forbid": [{"address": "aws_ssm_parameter.a", "operations": ["delete"]}], "report": "report.html"}
TERRAGRUNT = f"{TOOLS}/terragrunt/bin/terragrunt"
# No registry of the other tools has it, so it takes part if `ansible-galaxy collection install` has put it here.
USER_COLLECTIONS = Path.home() / ".ansible/collections"


class Rivals:
    """The ways to do a job, on one project. A job is a function that gives the tasks for a value of its variable."""

    def __init__(self, box):
        self.box = box
        self.modules = {"tfgate": (MODULE, {}), "with rules and a report": (MODULE, GATED)}
        self.peers = {"community.general": ("community.general.terraform", {})}
        if (USER_COLLECTIONS / "ansible_collections/cloud/terraform").is_dir():
            box.env["ANSIBLE_COLLECTIONS_PATH"] += f"{os.pathsep}{USER_COLLECTIONS}"
            self.peers["cloud.terraform"] = ("cloud.terraform.terraform", {})

    def by_hand(self, program, commands, step):
        line = " && ".join(f"{program} {command}" for command in commands)
        return [{"raw": f"cd {self.box.project} && export TF_VAR_step={step} && {line}", "check_mode": False}]

    def by_module(self, module, options, tasks, step):
        return [{module: self.box.options(variables={"step": step}, **options, **task)} for task in tasks]

    def compare(self, title, steps, commands, tasks, *flags):
        grunt = (
            f"TG_TF_PATH={self.box.binary} TG_NON_INTERACTIVE=true TG_DOWNLOAD_DIR={self.box.root}/grunt {TERRAGRUNT}"
        )
        ways = {"plain Terraform": lambda step: self.by_hand(self.box.binary, commands, step)}
        for name, (module, options) in (self.modules | self.peers).items():
            ways[name] = lambda step, module=module, options=options: self.by_module(module, options, tasks, step)
        ways["Terragrunt"] = lambda step: self.by_hand(grunt, commands, step)

        def playbook_of(way):
            return lambda: self.box.playbook(way(str(next(steps))), *flags)

        plays = {name: playbook_of(way) for name, way in ways.items()}
        ratios = compare(title, plays, TARGET, ROUNDS, once=[*self.peers, "Terragrunt"])
        return all(ratios[name] <= TARGET for name in self.modules)


def one_project(box, aws):
    config = "\n".join(f"{key} = {str(value).lower()!r}" for key, value in aws.backend(aws.bucket()).items())
    box.main(PROJECT + 'terraform {\n backend "s3" {\n' + config.replace("'", '"') + "\n}\n}\n")
    box.write("project/terragrunt.hcl", "")
    box.module(variables={"step": "0"})
    box.run(
        "sh", "-c", f"TG_DOWNLOAD_DIR={box.root}/grunt {TERRAGRUNT} run --tf-path {box.binary} -- init", cwd=box.project
    )
    rivals = Rivals(box)
    plan = ["plan -input=false"]
    plan_and_apply = [f"plan -input=false -out={box.root}/plan", f"apply {box.root}/plan"]
    saved = {"plan_file": f"{box.root}/saved.tfplan"}
    steps = itertools.count(1)
    return all(
        [
            rivals.compare("Nothing to change", itertools.repeat(0), plan, [{}]),
            rivals.compare("A dry run with changes and --diff", steps, plan, [{}], "--check", "--diff"),
            rivals.compare("An apply", steps, plan_and_apply, [{}]),
            rivals.compare("Save, approve and apply", steps, plan_and_apply, [saved | {"state": "planned"}, saved]),
        ]
    )


def use_a_packed_mirror(box):
    # Terragrunt unpacks no file of 1 GB, and a release has no symbols either.
    (program,) = (MIRROR / REGISTRY / "hashicorp/aws" / VERSION / "linux_amd64").glob("terraform-provider-*")
    box.run("strip", "-o", box.temp / program.name, program)
    mirror.pack(box, "aws", VERSION, box.temp / program.name, [REGISTRY])


def twelve_on_a_new_agent(box, aws):
    use_a_packed_mirror(box)
    locked = box.write("locked/main.tf", PROJECT).parent
    box.run(box.binary, "providers", "lock", f"-fs-mirror={box.root}/mirror", cwd=locked)
    backend = aws.backend(aws.bucket())
    del backend["key"]
    names = [f"s{n}" for n in range(12)]
    settings = "".join(f'{key} = "{str(value).lower()}"\n' for key, value in backend.items())
    for name in names:
        box.write(f"site/{name}/main.tf", PROJECT + 'terraform {\n backend "s3" {}\n}\n')
        shutil.copy(locked / ".terraform.lock.hcl", box.root / "site" / name)
        state = f'remote_state {{\n backend = "s3"\n config = {{\n{settings}key = "d/{name}/terraform.tfstate"\n}}\n}}'
        box.write(f"site/{name}/terragrunt.hcl", state + '\ninputs = { step = "0" }\n')
    defaults = {"backend": {"type": "s3", "config": backend}, "variables": {"step": "0"}}
    source = box.deploy({name: {"path": f"site/{name}"} for name in names}, defaults=defaults)
    grunt = (
        f"cd {box.root}/site && {TERRAGRUNT} run --all --non-interactive --parallelism 2 --provider-cache "
        f"--provider-cache-dir {box.root}/.tfgate/grunt --tf-path {box.binary} -- plan"
    )
    options = {"src": str(source), "binary_path": box.binary, "max_parallel": 2}

    def on_a_new_agent(task):
        def play():
            for folder in [*box.root.glob(".tfgate"), *box.root.glob("site/*/.terragrunt-cache")]:
                shutil.rmtree(folder)
            assert "10 to add" in box.playbook([task], "-v").stdout

        return play

    plays = {
        "Terragrunt": on_a_new_agent({"raw": grunt}),
        "tfgate": on_a_new_agent({"tfgate.terraform.terraform_stacks": options, "check_mode": True}),
    }
    return compare("Twelve such stacks on a new agent", plays, "under 1", rounds=3)["tfgate"] < 1


def run(box):
    with servers.moto(box.root) as aws:
        box.env |= aws.env
        return all([one_project(box, aws), twelve_on_a_new_agent(box, aws)])
