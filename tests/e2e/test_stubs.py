"""Outputs under --check: known values are real, and unknown ones are typed stubs."""

from support.projects import ENCRYPTION
from support.sandbox import MODULE, Sandbox, values

UNKNOWN = "(known after apply)"
PROJECT = """
resource "terraform_data" "a" {}
locals { id = terraform_data.a.id }
output "known" { value = { big = 1180591620717411303425, list = ["x"] } }
output "id" { value = local.id }
output "number" { value = length(local.id) }
output "flag" { value = local.id == "x" }
output "list" { value = split("-", local.id) }
output "partly" { value = { name = "web", ids = [local.id, "fixed"] } }
output "object" { value = local.id == "x" ? { a = { b = "1" }, n = [1] } : { a = { b = "2" }, n = [2] } }
output "absent" { value = null }
"""
KNOWN = {"big": 2**70 + 1, "list": ["x"]}
PARTLY = {"name": "web", "ids": [UNKNOWN, "fixed"]}
STUBBED = ["flag", "id", "list", "number", "object", "partly"]


def test_stubs_have_the_type_of_the_real_value(both):
    both.main(PROJECT)
    dry = both.module(check=True)
    assert values(dry["outputs"]) == {
        "known": KNOWN,
        "id": UNKNOWN,
        "number": 0,
        "flag": False,
        "list": [UNKNOWN],
        "partly": PARTLY,
        "object": {"a": {"b": UNKNOWN}, "n": [0]},
    }
    assert dry["stubbed_outputs"] == STUBBED and "stub" not in dry["outputs"]["known"]
    real = both.module()
    assert real["stubbed_outputs"] == [] and real["outputs"]["known"]["value"] == KNOWN
    assert {n: o["type"] for n, o in real["outputs"].items()} == {n: o["type"] for n, o in dry["outputs"].items()}


def test_own_stubs_replace_only_unknown_outputs_and_never_reach_state(both):
    both.main(PROJECT)
    stubs = {"id": "i-stubbed", "known": "ignored"}
    dry = both.module(state="planned", plan_file="p", output_stubs=stubs)
    assert dry["outputs"]["id"] == {"value": "i-stubbed", "type": "string", "sensitive": False, "stub": True}
    assert dry["outputs"]["known"]["value"] == KNOWN
    assert 'which is no output; did you mean "list"?' in both.refusal(output_stubs={"lsit": []})
    assert both.module(plan_file="p", output_stubs=stubs)["outputs"]["id"]["value"] != "i-stubbed"
    state = (both.project / "terraform.tfstate").read_text()
    assert "i-stubbed" not in state and UNKNOWN not in state


def test_an_encrypted_plan_loses_only_the_types_of_wholly_unknown_values(tmp_path):
    box = Sandbox(tmp_path, "tofu")
    box.main(PROJECT + ENCRYPTION)
    dry = box.module(check=True, plan_file="p")
    assert not (box.project / "p").read_bytes().startswith(b"PK")
    assert values(dry["outputs"]) == dict.fromkeys(STUBBED, UNKNOWN) | {"known": KNOWN, "partly": PARTLY}
    assert dry["stubbed_outputs"] == STUBBED and dry["plan"]["add"] == 1
    applied = box.module(plan_file="p")
    assert "warnings" not in applied
    again = box.module()
    assert not again["changed"] and again["outputs"] == applied["outputs"]


def test_later_tasks_use_stubs_under_check(box, ansible):
    box.main(PROJECT)
    run = box.playbook(
        [
            {MODULE: box.options(), "register": "tf"},
            {"debug": {"msg": "{{ tf.outputs.list.value[0] }}|{{ tf.outputs.object.value.a.b }}"}},
            {"debug": {"msg": "item {{ item }}"}, "loop": "{{ tf.outputs.list.value }}"},
            {"debug": {"msg": "{{ tf.outputs.partly.value.ids | join('+') }} {{ tf.outputs.number.value + 1 }}"}},
        ],
        "--check",
        "--diff",
        ansible=ansible,
    )
    for expected in (f"{UNKNOWN}|{UNKNOWN}", f"item {UNKNOWN}", f"{UNKNOWN}+fixed 1", "a will be created"):
        assert expected in run.stdout
    assert box.resources() == []
