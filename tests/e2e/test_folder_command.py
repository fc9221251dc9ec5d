"""A folder in a deployment file's place is one plain project."""

import json
import re

import pytest
from support.projects import LOCAL_BACKEND, ONE
from support.sandbox import resource_names
from support.tools import tfgate_binary

MAIN = ONE + LOCAL_BACKEND + 'variable "zones" { type = any }\noutput "zones" { value = var.zones }\n'
TWO = 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" {}\n'


def tfgate(box, *args, ok=True):
    return box.run(tfgate_binary(), *args, ok=ok)


def test_plan_approve_apply_read_and_destroy(both):
    both.main(MAIN)
    both.write("dev.tfvars", 'text = "from the file"\nzones = []\nof_another_project = 1')
    where = ["project", "--binary", both.binary, "--workspace", "dev", "--backend-config", "workspace_dir=spaces"]
    flags = [*where, "--var", "text=loses", "--var-file", "dev.tfvars", "--var", 'zones=["a", "b,c"]']
    planned = tfgate(both, "plan", *flags, "--out", "plans").stdout
    assert re.search(r"project +ready +1", planned) and not (both.project / "spaces").exists()
    saved = ["--plan", "plans", "--digest", re.search(r"Digest: (\w+)", planned)[1]]
    refused = tfgate(both, "apply", *flags, "--workspace", "prod", *saved, ok=False).stderr
    assert "plan again with --workspace prod" in refused
    tfgate(both, "apply", *flags, *saved)
    outputs = json.loads(tfgate(both, "output", *where, "-f", "json").stdout)
    assert outputs["zones"]["value"] == ["a", "b,c"]
    assert tfgate(both, "output", *where, "text").stdout == "from the file\n"
    assert "tfgate plan --out makes it" in tfgate(both, "apply", *flags, *saved, ok=False).stderr
    tfgate(both, "plan", *flags, "--detailed-exitcode")
    tfgate(both, "destroy", *flags, "--auto-approve")
    assert both.resources("project/spaces/dev/terraform.tfstate") == []


def test_target_and_replace(box):
    box.main(TWO)
    tfgate(box, "apply", "project", "--auto-approve", "--target", "terraform_data.b")
    assert box.resources() == ["b"]
    assert "will be replaced" in tfgate(box, "plan", "project", "--replace", "terraform_data.b").stdout
    box.write("s/main.tf", TWO)
    box.deploy({"s": {"path": "s", "for_each": ["x", "y"]}})
    assert "name one with -s ID" in box.command("plan", "--target", "terraform_data.a", ok=False).stderr
    box.command("apply", "--auto-approve", "-s", "s-y", "--target", "terraform_data.a")
    assert resource_names(box.stack_state("s-y")) == ["a"] and not box.stack_state("s-x")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan project -e dev", "--environment is for a deployment file"),
        ("plan deployment.yml --var a=1", "--var is for a folder"),
        ("graph project", "graph takes a deployment file"),
        ("plan project --var txet=1", 'did you mean "text"?'),
        ("plan project --var text", "NAME=VALUE"),
        ("plan project --fail-on-changes", "--fail-on-changes is given"),
        ("plan project --binary /missing", "--binary: "),
        ("plan deployment.yml -s x*", 'no stack in the chosen environments matches "x*"'),
        ("plna project", "plan"),
    ],
)
def test_mistakes_are_named_in_the_command_lines_words(box, words, message):
    box.main(ONE)
    box.deploy({"s": {"path": "project"}})
    assert message in tfgate(box, *words.split(), ok=False).stderr
