"""The gate cannot be slipped, previews are useful, rounds end, and a secret stays one between stacks."""

import json

import pytest
from support.projects import ONE
from support.sandbox import resource_names, statuses
from support.tools import tfgate_binary

STUB = "(known after apply)"


def round_of(box, **options):
    planned = box.stacks(state="planned", plan_dir="plans", **options)
    return planned, box.stacks(plan_dir="plans", plan_digest=planned["digest"], **options)


def test_a_dry_run_fails_where_the_gate_refuses_a_preview(box):
    box.write("net/main.tf", ONE)
    box.write("db/main.tf", 'variable "v" {}\nresource "terraform_data" "db" { triggers_replace = var.v }')
    db = {"path": "db", "inputs": {"v": "net.outputs.text"}, "forbid": [{"address": "*", "operations": ["delete"]}]}
    box.deploy({"net": {"path": "net"}, "db": db})
    box.stacks()
    box.deploy({"net": {"path": "net", "variables": {"text": "new"}}, "db": db})
    assert "refuses to replace terraform_data.db" in box.stacks(check=True, ok=False)["msg"]


def test_a_rule_holds_through_modules_and_moves_and_says_when_it_protects_nothing(box):
    box.write("project/m/main.tf", 'resource "terraform_data" "main" {}')
    module = 'module "db" {\n source = "./m"\n count = 1\n}\n'
    moved = "moved {\n from = terraform_data.old\n to = terraform_data.new\n}\n"
    box.main(module + moved + 'resource "terraform_data" "new" {}')
    (warning,) = box.module(forbid=[{"address": "terraform_data.nwe", "operations": ["delete"]}])["warnings"]
    assert "matches nothing" in warning and "the nearest is terraform_data.new" in warning
    assert "module.db[0]" in box.refusal(state="absent", forbid=[{"address": "module.db.terraform_data.main"}])
    box.main(module + moved)
    assert "refuses to delete terraform_data.new" in box.refusal(forbid=[{"address": "terraform_data.old"}])


def test_neither_an_empty_key_nor_a_script_lifts_the_gate(box):
    box.write("a/main.tf", ONE)
    box.write("a/destroy.sh", "terraform destroy -auto-approve")
    box.deploy({"a": {"path": "a"}})
    box.stacks()
    for rule, stack, message in (
        ({"forbid": [{"address": "*"}]}, {"forbid": None}, "forbid rule"),
        ({"check_destroy": True}, {"check_destroy": None}, "check_destroy refuses"),
        ({"check_destroy": True}, {"scripts": True}, "the gate cannot judge a script"),
    ):
        box.deploy({"a": {"path": "a"} | stack}, defaults=rule)
        assert message in box.stacks(state="absent", ok=False)["msg"]
    assert resource_names(box.stack_state("a")) == ["a"]


@pytest.mark.parametrize(
    ("rego", "refusal"),
    [
        (
            "package other\ndeny contains c.address if { some c in input.resource_changes }",
            "denies it: terraform_data.a",
        ),
        ("package main\ndeny[msg] { msg := input.resource_changes[_].address }", "denies it: terraform_data.a"),
        ("package main\ndeny contains {", "rego_parse_error"),
        ('package main\ndney contains "x" if { true }', "no rule ran"),
        ('package main\nwarn contains "mind the cost" if { true }', None),
    ],
    ids=["denies", "old syntax", "broken", "misspelt", "warns"],
)
def test_policies(box, rego, refusal):
    box.main(ONE)
    box.write("project/policy/main.rego", rego)
    result = box.module(policies=["policy"], report="report.json", ok=refusal is None)
    assert box.resources() == ([] if refusal else ["a"])
    if refusal:
        assert refusal in result["msg"]
        return
    (row,) = json.loads((box.project / "report.json").read_text())["rows"]
    assert result["warnings"] == ["a policy warns: mind the cost"] and row["findings"][0]["message"] == "mind the cost"
    box.env["PATH"] = "/usr/bin:/bin"
    assert "need the program conftest" in box.refusal(policies=["policy"])


def test_a_stub_is_never_applied_or_saved(box):
    box.main(ONE)
    given = {"variables": {"text": f"subnet-{STUB}"}}
    assert box.module(check=True, **given)["changed"]
    for options in ({}, {"state": "planned", "plan_file": "p"}):
        assert 'variable "text" holds the stub' in box.refusal(**given, **options)
    box.cli("plan", "-out=p", f"-var=text={STUB}")
    assert 'variable "text" holds the stub' in box.refusal(plan_file="p") and box.resources() == []


def test_a_stub_takes_the_type_that_its_consumer_declares(box):
    box.write("a/main.tf", 'resource "terraform_data" "n" {}\noutput "o" { value = jsondecode(terraform_data.n.id) }')
    box.write("b/main.tf", ONE + 'variable "o" { type = object({ tags = map(string), count = number }) }')
    box.deploy({"a": {"path": "a"}, "b": {"path": "b", "inputs": {"o": "a.outputs.o"}}})
    assert box.stacks(check=True)["stacks"]["b"]["plan"]["add"] == 1


def test_rounds_end_and_the_next_sequence_starts_anew(box):
    box.write("build/main.tf", 'resource "terraform_data" "always" { triggers_replace = timestamp() }')
    box.write("app/main.tf", ONE)
    box.deploy({"build": {"path": "build"}, "app": {"path": "app", "after": "build"}})
    rounds = [round_of(box)[1] for _ in range(3)]
    assert [[statuses(result)[name] for name in ("build", "app")] for result in rounds] == [
        ["applied", "deferred"],
        ["skipped", "applied"],
        ["applied", "unchanged"],
    ]
    assert rounds[2]["stacks"]["app"]["outputs"]["text"]["value"] == "first"
    box.write("build/more.tf", 'resource "terraform_data" "edited" {}')
    assert statuses(box.stacks(state="planned", plan_dir="plans"))["build"] == "ready"


def test_the_digest_covers_env_and_an_empty_round_answers_nothing(box):
    box.write("a/main.tf", ONE)
    box.deploy({"a": {"path": "a", "env": {"KUBE_CONTEXT": "staging", "API_TOKEN": "first-token"}}})
    digest = box.stacks(state="planned", plan_dir="plans")["digest"]
    box.deploy({"a": {"path": "a", "env": {"KUBE_CONTEXT": "prod", "API_TOKEN": "first-token"}}})
    assert "the env of a has changed" in box.stacks(plan_dir="plans", plan_digest=digest, ok=False)["msg"]
    box.deploy({"a": {"path": "a", "env": {"KUBE_CONTEXT": "staging", "API_TOKEN": "rotated-token"}}})
    box.stacks(plan_dir="plans", plan_digest=digest)
    assert not round_of(box)[1]["changed"]
    box.write("a/more.tf", 'resource "terraform_data" "more" {}')
    assert box.stacks(check=True, plan_dir="plans")["changed"]


def test_a_sensitive_output_stays_secret_in_the_stack_that_takes_it(box):
    box.write("db/main.tf", 'variable "pw" { sensitive = true }\noutput "pw" {\n value = var.pw\n sensitive = true\n}')
    box.write("app/main.tf", """
        variable "pw" { type = string }
        resource "terraform_data" "dsn" { input = "pg://app:${var.pw}@db" }
        resource "terraform_data" "keyed" { for_each = toset([var.pw]) }
        output "dsn" { value = "pg://app:${var.pw}@db" }""")  # fmt: skip

    def deploy(password, **more):
        app = {"path": "app", "inputs": {"pw": {"from": "db.outputs.pw", "sensitive": False}}}
        box.deploy({"db": {"path": "db", "variables": {"pw": password}}, "app": app} | more)

    hidden = {"hide_sensitive_outputs": True, "report": "report.md"}
    deploy("HUSH-first")
    results = [box.stacks(**hidden)]
    deploy("HUSH-second")
    results += [*round_of(box, **hidden), *round_of(box, **hidden), (box.root / "report.md").read_text()]
    assert "(sensitive value)" in results[3]["stacks"]["app"]["plan"]["text"]
    results.append(box.run(tfgate_binary(), "graph", "deployment.yml", "-f", "json").stdout)
    box.write("other/main.tf", 'output "x" { value = file("missing") }')
    deploy("HUSH-second", other={"path": "other"})
    results.append(box.stacks(ok=False))
    assert "HUSH" not in json.dumps(results)


def test_masking_leaves_a_stacks_id_whole(box):
    box.write("s/main.tf", ONE + 'variable "pw" { sensitive = true }')
    box.deploy({"postgres-main": {"path": "s", "variables": {"pw": "postgres"}}})
    assert "postgres-main  ready" in box.stacks(check=True)["summary"]
