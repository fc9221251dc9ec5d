"""What each option of each module does, as a sign that shows only when it is set."""

import json
import re
from dataclasses import dataclass, field

from .projects import LOCAL_BACKEND
from .sandbox import Sandbox
from .tools import BINARIES, tfgate_binary

PROJECT = """
variable "text" { default = "first" }
variable "many" { default = 1 }
resource "terraform_data" "a" {
  count = var.many
  input = var.text
  lifecycle {
    precondition {
      condition     = var.text != "bad"
      error_message = "a passing fault"
    }
  }
}
output "text" { value = var.text }
output "count" { value = var.many }
output "id" { value = one(terraform_data.a[*].id) }
output "key" {
  value     = "the-key"
  sensitive = true
}
"""
ELSEWHERE = 'output "text" { value = "elsewhere" }\n'


@dataclass
class Effect:
    value: object
    # A regular expression.
    sign: str
    # Further options that it needs, and those of a real run that comes first.
    beside: dict = field(default_factory=dict)
    earlier: dict = None
    check: bool = True


SAVED = {"state": "planned", "plan_file": "p"}
ROUND = {"state": "planned", "plan_dir": "plans"}
HERE, THERE = ({"backend_config": {"path": name}} for name in ("here", "there"))
OF_ALL = {"binary_path": Effect("{root}/bin/other", "other ran")}
OF_RUNS = OF_ALL | {"hide_sensitive_outputs": Effect(True, r'"key": \{(?![^}]*the-key)', check=False)}
OF_PLANS = {
    "report": Effect("{root}/report.md", r"\nreport.md"),
    "fail_on_changes": Effect(True, '"failed": true'),
}
OF_DEPLOYMENTS = OF_RUNS | {
    "src": Effect("{root}/other.yml", "elsewhere"),
    "base_path": Effect("{root}/other", "elsewhere"),
    "state": Effect("absent", "-destroy", {"environments": ["dev"]}, earlier={}),
    "environments": Effect(["dev"], r"\A(?!.*prod/a)"),
    "stacks": Effect(["dev/a"], r"\A(?!.*prod/a)"),
    "only_changed": Effect(True, "nothing changed since", earlier={}),
    "max_skip_age": Effect("1ns", '"unchanged"', {"only_changed": True}, earlier={}),
    "max_parallel": Effect(0, "at least 1"),
    "keep_workdirs": Effect(True, r"\n.tfgate/work/[^\n]*main.tf"),
    "work_dir": Effect("{root}/work", r"\nwork/"),
    "state_dir": Effect("{root}/states", r"\nstates/", check=False),
    "worker_options": Effect({"deployment": "x"}, "no file of terraform-worker"),
    "runway_tags": Effect(["x"], "no file of Runway"),
    "realm_destination": Effect("x", "no file of the realm utility"),
}
EFFECTS = {
    "terraform": OF_RUNS
    | OF_PLANS
    | {
        "project_path": Effect("{root}/other/project", "elsewhere"),
        "state": Effect("absent", "-destroy"),
        "destroy": Effect(True, "-destroy", SAVED),
        "plan_file": Effect("saved", r"\nproject/saved"),
        "plan_digest": Effect("0" * 64, "digest.*0000", {"plan_file": "p"}, earlier=SAVED),
        "variables": Effect({"text": "given"}, '"value": "given"'),
        "variables_files": Effect(["more.tfvars"], '"value": "from a file"'),
        "output_stubs": Effect({"id": "made-up"}, '"value": "made-up"'),
        "structured_diff": Effect(False, r'\A(?!.*"before")'),
        "workspace": Effect("blue", r"terraform.tfstate.d/blue", check=False),
        "purge_workspace": Effect(
            True, "workspace delete", {"workspace": "blue", "state": "absent"}, {"workspace": "blue"}, False
        ),
        "state_file": Effect("own.tfstate", r"\nproject/own.tfstate", check=False),
        "backend_config": Effect({"path": "given.tfstate"}, r"\nproject/given.tfstate", check=False),
        "backend_config_files": Effect(["backend.hcl"], r"\nproject/filed.tfstate", check=False),
        "init_reconfigure": Effect(True, '"add": 1', THERE, HERE, False),
        "init_migrate_state": Effect(True, r"\nproject/there", THERE, HERE, False),
        "provider_upgrade": Effect(True, "-upgrade"),
        "plugin_paths": Effect(["{root}/bin"], "-plugin-dir"),
        "data_dir": Effect("{root}/data", r"\ndata/"),
        "check_destroy": Effect(True, '"failed": true', {"variables": {"many": 0}}, earlier={}),
        "forbid": Effect([{"address": "*"}], "refuses to create"),
        "policies": Effect(["{root}/policies"], "by policy"),
        "retry": Effect(
            {"errors": ["passing"], "delay": "0s"}, r"\nplan .*\nplan ", {"variables": {"text": "bad"}}, check=False
        ),
        "targets": Effect(["terraform_data.a"], "-target=terraform_data.a"),
        "replace": Effect(["terraform_data.a[0]"], "-replace=terraform_data.a"),
        "refresh": Effect(False, "-refresh=false"),
        "lock": Effect(False, "-lock=false"),
        "lock_timeout": Effect(7, "-lock-timeout=7s"),
        "parallelism": Effect(3, "-parallelism=3"),
        "timeouts": Effect({"init": "1ns"}, "1ns"),
        "extra_args": Effect({"plan": ["-compact-warnings"]}, "-compact-warnings"),
        "no_color": Effect(False, r"\\u001b\["),
    },
    "terraform_stacks": OF_DEPLOYMENTS
    | OF_PLANS
    | {
        "destroy": Effect(True, "-destroy", ROUND, earlier={}),
        "plan_dir": Effect("saved", r"\nsaved/manifest.json"),
        "plan_digest": Effect("0" * 64, "digest.*0000", {"plan_dir": "plans"}, earlier=ROUND),
        "cover_previews": Effect(True, "covered", {"src": "{root}/chain.yml"}),
        "require_digest": Effect(True, '"failed": true', {"plan_dir": "plans"}, ROUND, False),
    },
    "terraform_gitops": OF_DEPLOYMENTS,
    "terraform_output": OF_ALL
    | {
        "project_path": Effect("{root}/other/project", r"\A(?!.*first)", earlier={}),
        "name": Effect("many", "no output", earlier={}),
        "format": Effect("raw", '"value": "1"', {"name": "count"}, earlier={}),
        "state_file": Effect("own.tfstate", '"value": "first"', earlier={"state_file": "own.tfstate"}),
        "workspace": Effect("blue", '"value": "first"', earlier={"workspace": "blue"}),
        "backend_config": Effect(THERE["backend_config"], r"\A(?!.*first)", earlier=HERE),
        "variables": Effect({"txet": 1}, "txet", earlier={}),
        "data_dir": Effect("{root}/data", '"value": "first"', earlier=HERE | {"data_dir": "{root}/data"}),
    },
}
# The modules that we replace need these. Their pages say that they change nothing here.
WITHOUT_EFFECT = {"complex_vars", "force_init", "overwrite_init"}


class Bench(Sandbox):
    """A project and a deployment, and a Terraform that logs its arguments."""

    def __init__(self, root):
        super().__init__(root)
        self.main(PROJECT + LOCAL_BACKEND)
        self.write("stack/main.tf", PROJECT)
        self.write("project/more.tfvars", 'text = "from a file"')
        self.write("project/backend.hcl", 'path = "filed.tfstate"')
        self.write("policies/main.rego", 'package main\ndeny contains "by policy" if true')
        for folder in ("project", "stack"):
            self.write(f"other/{folder}/main.tf", ELSEWHERE)
        self.deploy({"a": {"path": "stack"}}, environments={"dev": {}, "prod": {}})
        self.deploy({"a": {"path": "other/stack"}}, name="other.yml")
        follower = {"path": "stack", "inputs": {"text": "first.outputs.id"}}
        self.write("chain.yml", {"name": "chain", "stacks": {"first": {"path": "stack"}, "second": follower}})
        self.log = self.write("tmp/log", "")
        real = BINARIES[self.tool]
        self.binary = self.script("bin/terraform", f'echo "$*" >>{self.log}\nexec {real} "$@"\n')
        self.script("bin/other", f'echo other ran >>{self.log}\nexec {real} "$@"\n')

    def filled(self, module, options):
        needed = {"project_path": str(self.project)}
        if module in ("terraform_stacks", "terraform_gitops"):
            needed = {"src": str(self.root / "deployment.yml")}
        text = json.dumps(needed | {"binary_path": self.binary} | options)
        return json.loads(text.replace("{root}", str(self.root)))

    def prepare(self, module, effect):
        if effect.earlier is not None:
            runner = {"terraform_output": "terraform", "terraform_gitops": "terraform_stacks"}.get(module, module)
            self.call(runner, self.filled(runner, effect.earlier))
            self.log.write_text("")

    def by_module(self, module, effect, given):
        self.prepare(module, effect)
        options = self.filled(module, effect.beside | given) | {"_ansible_diff": True}
        result = self.call(module, options, effect.check, ok=None)
        result.pop("invocation", None)
        result.pop("tfgate_shown", None)
        return self.seen(json.dumps(result))

    def by_command(self, *words):
        run = self.run(tfgate_binary(), *(str(word).replace("{root}", str(self.root)) for word in words), ok=None)
        return self.seen(f"{run.text}\nexit {run.code}")

    def seen(self, said):
        """All that a run has said, has asked of Terraform, and has left."""
        files = [str(path.relative_to(self.root)) for path in self.root.rglob("*")]
        return "\n".join([said, self.log.read_text(), *sorted(files)]).replace(str(self.root), "")


def shows(sign, seen):
    return bool(re.search(sign, seen, re.DOTALL))
