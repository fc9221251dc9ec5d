"""With cover_previews, an apply goes on into a deferred stack only if that is as it was previewed."""

import json
import random
import shutil

import pytest
from support.jenkins import adopter
from support.projects import DOWNSTREAM, UPSTREAM
from support.sandbox import statuses

ROUND = {"state": "planned", "plan_dir": "plans", "cover_previews": True}
# Only the apply tells these outputs, so a preview has the inputs' stubs.
UP = """
variable "next" {}
resource "terraform_data" "a" { input = var.next }
output "next" { value = terraform_data.a.output }
"""
DOWN = """
variable "next" { type = object({ count = number, kind = string, text = string }) }
variable "own" { default = 1 }
resource "terraform_data" "counted" {
  count = var.next.count
  input = [var.next.text, var.own, file("read.txt")]
}
resource "terraform_data" "kind" {
  input            = var.next.text
  triggers_replace = var.next.kind
}
output "id" { value = terraform_data.kind.output }
"""


class Chain:
    """up, down and last, applied once. The next round changes a text that goes through all three."""

    def __init__(self, box, chance):
        self.box = box
        self.stub = {"count": chance.randint(1, 3), "kind": "first", "text": "old"}
        self.real, self.down, self.options = dict(self.stub), {}, {}
        box.write("up/main.tf", UP)
        box.write("down/main.tf", DOWN)
        box.write("down/read.txt", "first")
        box.write("last/main.tf", 'variable "id" {}\nresource "terraform_data" "a" { input = var.id }')
        self.deploy()
        box.stacks()
        self.stub["text"], self.real["text"] = "a stub", "new"

    def deploy(self):
        down = {"path": "down", "inputs": {"next": {"from": "up.outputs.next", "stub": self.stub}}} | self.down
        last = {"path": "last", "inputs": {"id": "down.outputs.id"}}
        self.box.deploy({"up": {"path": "up", "variables": {"next": self.real}}, "down": down, "last": last})

    def edit_state(self):
        path = self.box.root / ".tfgate/state/d/down/terraform.tfstate"
        state = json.loads(path.read_text())
        path.write_text(json.dumps(state | {"serial": state["serial"] + 1}))

    def move_state(self):
        shutil.copy(self.box.root / ".tfgate/state/d/down/terraform.tfstate", self.box.root / "moved.tfstate")
        self.down |= {"backend": {"type": "local", "config": {"path": "moved.tfstate"}}, "init_reconfigure": True}


# What the stub hides from the preview, and what happens after the approval.
HIDDEN = {
    "would now create terraform_data.counted": lambda chain: chain.real.update(count=chain.stub["count"] + 1),
    "would now delete terraform_data.counted": lambda chain: chain.real.update(count=chain.stub["count"] - 1),
    "would now replace terraform_data.kind": lambda chain: chain.real.update(kind="second"),
}
LATER = [
    ("a file", lambda chain: chain.box.write("down/read.txt", "second")),
    ("a file", lambda chain: chain.box.write("down/main.tf", DOWN.replace("default = 1", "default = 2"))),
    ("a variable", lambda chain: chain.down.update(variables={"own": 2})),
    ("a setting", lambda chain: chain.down.update(hooks={"before_plan": ["exit 1"]})),
    ("a setting", lambda chain: chain.down.update(env={"AWS_PROFILE": "other"})),
    ("its state has changed", Chain.edit_state),
    ("its state has changed", Chain.move_state),
]
DIFFERENCES = [*HIDDEN.items(), *LATER]


def outcome(box, chance, differences):
    chain = Chain(box, chance)
    for words, change in differences:
        if words in HIDDEN:
            change(chain)
    chain.deploy()
    planned = box.stacks(**ROUND)
    assert planned["deferred"] == ["down", "last"]
    for words, change in differences:
        if words not in HIDDEN:
            change(chain)
    chain.deploy()
    before = box.stack_state("down")
    applied = box.approve(planned)
    if not differences:
        assert set(statuses(applied).values()) == {"applied"} and "a stub" not in box.stack_state("down")
        return
    assert statuses(applied) == {"up": "applied", "down": "deferred", "last": "deferred"}
    assert box.stack_state("down") == before
    assert any(words in applied["stacks"]["down"]["msg"] for words, _ in differences)


@pytest.mark.parametrize("number", range(len(DIFFERENCES)))
def test_each_difference_leaves_the_stack_deferred(box, number):
    outcome(box, random.Random(number), [DIFFERENCES[number]])


def test_a_random_set_of_differences(box, seed):
    chance = random.Random(seed)
    outcome(box, chance, chance.sample(DIFFERENCES, seed % 3))


def test_the_report_says_what_is_covered_and_the_gate_judges_the_final_plan(box):
    chain = Chain(box, random.Random(0))
    chain.down["forbid"] = [{"address": "terraform_data.kind", "operations": ["delete"]}]
    chain.real["kind"] = "second"
    chain.deploy()
    assert "is not part of the approval" in box.stacks(check=True)["diff"]["prepared"]
    planned = box.stacks(report="report.md", **ROUND)
    report = (box.root / "report.md").read_text()
    assert "# Plan: 0 to add, 5 to change" in report and "The approval covers these actions" in report
    assert "refuses to replace terraform_data.kind" in box.approve(planned, ok=False)["msg"]


def test_jenkins_asks_once(box):
    box.write("project/up/main.tf", UPSTREAM)
    box.write("project/down/main.tf", DOWNSTREAM)
    down = {"path": "down", "inputs": {"upstream": "up.outputs.id"}}
    box.deploy({"up": {"path": "up"}, "down": down}, "project/deployment.yml")
    build = adopter(box, "deployment: 'deployment.yml', coverPreviews: true").build(ACTION="apply")
    assert len(build.inputs) == 1 and box.resources("state/d/down/terraform.tfstate") == ["b"]
    question = build.inputs[0]["message"]
    assert "includes the previews of 1 stacks" in question and "approval of their own" not in question
