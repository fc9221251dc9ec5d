"""What tfgate reads in a plan's own file is what `show -json` gives, in each release for which it relies on that.

A policy takes the JSON, so a dry run with one that allows everything goes the other way.
"""

import json
import re

import pytest
from support.sandbox import Sandbox, actions
from support.tools import PROVEN, REPO
from support.trees import Tree

VALUES = """
variable "step" { default = 1 }
resource "terraform_data" "values" {
  input = {
    tenth = 0.1 * var.step, half = 0.5, big = 12345678901234567890123, negative = -var.step, release = "1.29"
    none = null, empty = [], pair = ["a", "b"], set = toset([3, 1, 2]), text = "é\\n\\"<>"
    secrets = [1, sensitive("in-a-list-${var.step}"), { deep = sensitive("in-a-map-${var.step}") }]
    unknown = [random_id.replaced.hex, { id = random_id.replaced.hex, known = true }]
  }
}
resource "random_id" "replaced" {
  byte_length = 4
  keepers     = { "a.b" = var.step }
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "triggered" {
  lifecycle { replace_triggered_by = [random_id.replaced] }
}
module "many" {
  source   = "./child"
  for_each = toset(["b", "a\\"]", "10", "step-${var.step}"])
}
resource "terraform_data" "counted" { count = 13 - var.step }

# Only the providers' schemas call these sensitive. The copies show whether tfgate has learnt them.
resource "random_password" "kept" { length = 20 }
resource "local_sensitive_file" "key" {
  filename = "key.txt"
  content  = "schema-secret-${var.step}"
}
resource "local_sensitive_file" "dropped" {
  count    = var.step == 1 ? 1 : 0
  filename = "dropped.txt"
  content  = "dropped-secret"
}
resource "terraform_data" "copies" {
  input = [
    "schema-secret-${var.step}", var.step == 1 ? "dropped-secret" : "", var.step,
    fileexists("copy") ? file("copy") : "",
  ]
}
output "plain" { value = var.step }
output "unknown" { value = random_id.replaced.hex }
output "secret" {
  value     = "output-secret-${var.step}"
  sensitive = true
}
"""
MOVES = """
moved {
  from = terraform_data.counted
  to   = terraform_data.renamed
}
import {
  to = random_id.imported
  id = "p-9hUg"
}
resource "random_id" "imported" { byte_length = 4 }
"""
READS = """
data "local_sensitive_file" "later" { filename = "${random_id.replaced.hex}.txt" }
check "reads" {
  data "local_file" "checked" { filename = "child/main.tf" }
  assert {
    condition     = data.local_file.checked.id != ""
    error_message = "unread"
  }
}
"""
REMOVED = "removed {\n from = random_password.kept\n lifecycle { destroy = false }\n}"
SECRETS = re.compile(r"schema-secret|dropped-secret|output-secret|in-a-list|in-a-map")


class Comparison:
    def __init__(self, box):
        self.box = box
        self.commands = box.count_processes()
        box.write("allow/all.rego", 'package main\ndeny contains "never" if false\n')

    def of(self, **options):
        """A dry run's result, and whether it took `show`."""
        options |= {"check": True, "structured_diff": True}
        shown = self.box.module(policies=[str(self.box.root / "allow")], **options)
        assert "show" in self.commands()
        read = self.box.module(**options)
        for key in ("changed", "plan", "diff", "drift", "outputs", "hosts", "summary"):
            assert read[key] == shown[key], key
        return read, "show" in self.commands()

    def without_show(self, **options):
        result, took_show = self.of(**options)
        assert result["changed"] and not took_show
        assert not SECRETS.search(json.dumps([result["diff"], result["plan"]]))
        return result


def forget_marks(box):
    """Makes the state one of a release that did not mark what the schema calls sensitive."""
    path = box.project / "terraform.tfstate"
    state = json.loads(path.read_text()) | {"terraform_version": "1.5.7"}
    for resource in state["resources"]:
        for instance in resource["instances"] if resource["type"] != "terraform_data" else []:
            instance["sensitive_attributes"] = []
    path.write_text(json.dumps(state))


def test_each_proven_release_is_tested():
    source = (REPO / "module/internal/terraform/release.go").read_text()
    listed = re.search(r"provenReleases = .*?\n}", source, re.DOTALL)[0]
    assert len(re.findall(r'"v1\.\d+"', listed)) == len(PROVEN)


@pytest.mark.parametrize("tool", PROVEN)
def test_every_kind_of_change(tmp_path, tool):
    box = Sandbox(tmp_path, tool)
    box.write("project/child/main.tf", 'resource "null_resource" "a" { count = 2 }')
    box.main(VALUES)
    compared = Comparison(box)
    compared.without_show()
    box.module()
    state = json.loads((box.project / "terraform.tfstate").read_text())
    (kept,) = [resource for resource in state["resources"] if resource["name"] == "kept"]
    password = kept["instances"][0]["attributes"]["result"]
    box.write("project/copy", password)
    box.cli("taint", "terraform_data.counted[2]")
    forget_marks(box)

    second = {"variables": {"step": 2}}
    result = compared.without_show(replace=["terraform_data.counted[10]"], **second)
    assert set(actions(result).values()) == {"create", "update", "replace", "delete"}
    assert json.dumps(password)[1:-1] not in json.dumps(result["diff"])
    compared.without_show(targets=["local_sensitive_file.key"], **second)
    compared.without_show(state="absent")

    box.main(VALUES.replace('"counted"', '"renamed"') + MOVES)
    assert {"move", "import"} <= set(actions(compared.without_show()).values())
    box.main(VALUES + READS)
    assert compared.of(**second)[1] == tool.startswith("tofu")

    # In these, the file lacks a mark that the schema has.
    box.main(VALUES)
    assert compared.of(extra_args={"plan": ["-refresh=false"]}, **second)[1]
    (box.project / "key.txt").unlink()
    assert compared.of()[0]["drift"]
    box.main(VALUES.replace('resource "random_password" "kept" { length = 20 }', REMOVED))
    if not tool.startswith("tofu-"):
        assert compared.of()[1]


def test_digits_that_may_be_a_number_or_a_string(box):
    box.main('resource "terraform_data" "a" { input = [0.1, "0.1"] }')
    result, took_show = Comparison(box).of()
    assert took_show and result["diff"]["after"]["data"][0]["change"]["input"] == [0.1, "0.1"]


def test_nested_blocks_and_drift_of_a_real_provider(both, aws):
    both.env |= aws.env
    name = "plan-file-" + both.root.name.replace("_", "-")
    both.main(f"""
        variable "step" {{ default = 1 }}
        resource "aws_ssm_parameter" "a" {{
          name  = "{name}"
          type  = "SecureString"
          value = "schema-secret-${{var.step}}"
        }}
        resource "aws_mq_broker" "b" {{
          count              = var.step - 1
          broker_name        = "b"
          engine_type        = "ActiveMQ"
          engine_version     = "5.17"
          host_instance_type = "mq.t3.micro"
          user {{
            username = "someone"
            password = "in-a-list-of-users"
          }}
        }}
    """)
    both.module()
    aws.client("ssm").put_parameter(Name=name, Value="dropped-secret", Type="SecureString", Overwrite=True)
    assert Comparison(both).without_show(variables={"step": 2})["drift"]


@pytest.mark.parametrize("tool", ["terraform", "tofu"])
def test_a_generated_project(tmp_path, tool, seed):
    box = Sandbox(tmp_path, tool)
    tree = Tree(box.root / "site", seed)
    if "reads a state" in tree.features:
        box.module(project_path=str(box.root / "site/z-base"))
    compared = Comparison(box)
    project = {"project_path": str(tree.root / tree.stack)}
    box.module(check=True, **project)  # its lock file is there for both
    assert not compared.of(**project)[1]
    box.module(**project)
    assert not compared.of(state="absent", **project)[1]
