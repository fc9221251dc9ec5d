"""Nothing that a user gives is dropped, widened or changed in silence."""

import pytest
from support.projects import ONE, TWO
from support.sandbox import MODULE, Sandbox, statuses
from support.tools import BINARIES

ENVIRONMENTS = {"dev": {}, "prod": {}}
NO_DELETES = {"address": "terraform_data.b", "operations": ["delete"]}


def test_rules_add_up_until_one_is_lifted_by_name(box):
    box.main(TWO)

    def deploy(**own):
        box.deploy({"a": {"path": "project"} | own}, defaults={"forbid": [NO_DELETES]})

    deploy()
    box.stacks()
    for own in ([], [{"address": "terraform_data.a", "operations": ["update"]}]):
        deploy(forbid=own)
        assert "refuses to delete terraform_data.b" in box.stacks(state="absent", ok=False)["msg"]
    deploy(lift=["terraform_data.c"])
    assert 'lift names "terraform_data.c"' in box.stacks(ok=False)["msg"]
    deploy(lift=["terraform_data.b"])
    assert box.stacks(state="absent")["changed"]


def test_a_rule_that_matches_nothing_stops_only_a_plan_that_deletes(box):
    box.main(TWO)
    slip = [NO_DELETES | {"address": "terraform_dta.b"}]
    assert "matches nothing" in box.module(forbid=slip)["warnings"][0]
    box.main(ONE)
    assert "builtin/terraform" in box.refusal(forbid=[NO_DELETES | {"provider": "hashicorp/terraform"}])
    assert "the nearest is terraform_data.b" in box.refusal(forbid=slip)
    assert box.resources() == ["a", "b"]


def test_a_shared_rule_need_only_match_in_one_stack(box):
    box.write("db/main.tf", TWO)
    box.write("app/main.tf", ONE)
    box.deploy({"db": {"path": "db"}, "app": {"path": "app"}}, defaults={"forbid": [NO_DELETES]})
    assert "warnings" not in box.stacks()
    assert statuses(box.stacks(state="absent", stacks=["app"])) == {"app": "applied"}


@pytest.mark.parametrize(
    ("rego", "said"),
    [
        ("deny if input.resource_changes", "main.deny"),
        ('deny := "as a text" if input.resource_changes', "as a text"),
        ('deny[message] if { message := "as a key" }', "could not judge"),
        ('deny contains "never" if to_number(input.resource_changes[0].name) > 1', "could not judge"),
        (
            "deny contains kind if { some kind in data.banned; input.resource_changes[_].type == kind }",
            "terraform_data",
        ),
    ],
)
def test_a_policy_fails_closed(box, rego, said):
    box.main(ONE)
    box.write("policies/main.rego", f"package main\n{rego}\n")
    box.write("policies/banned.yml", {"banned": ["terraform_data"]})
    for sample in ("good", "bad"):
        box.write(f"policies/testdata/{sample}.json", f'{{"format_version": "{sample}"}}')
    assert said in box.refusal(policies=[box.root / "policies"]) and box.resources() == []


def test_a_run_changes_only_what_was_named(box):
    box.write("dns/main.tf", TWO)
    box.write("app/main.tf", ONE)
    box.deploy({"dns": {"path": "dns", "scope": "global"}, "app": {"path": "app"}}, environments=ENVIRONMENTS)
    box.stacks(environments=["dev"])
    box.write("dns/main.tf", ONE)
    assert "it serves prod too" in box.stacks(environments=["dev"], ok=False)["msg"]
    assert "names no environment" in box.stacks(state="absent", ok=False)["msg"]
    assert "targets is empty" in box.refusal(project_path=box.root / "app", state="absent", targets=[])
    assert box.stacks(stacks=["dns"])["stacks"]["dns"]["plan"]["destroy"] == 1


@pytest.mark.parametrize("owner", ["terraform", "tofu"])
def test_a_project_stays_with_its_program(box, owner):
    other = {"terraform": "tofu", "tofu": "terraform"}[owner]
    box.main(ONE + 'resource "random_id" "a" { byte_length = 1 }')
    box.module(binary_path=BINARIES[owner])
    lock_file = (box.project / ".terraform.lock.hcl").read_text()
    box.env["PATH"] = f"{BINARIES[other].parent}:/usr/bin:/bin"
    assert f"binary_path: {other} to change over" in box.refusal(binary_path=None)
    box.env["PATH"] += f":{BINARIES[owner].parent}"
    assert not box.module(binary_path=None)["changed"]
    assert (box.project / ".terraform.lock.hcl").read_text() == lock_file


def test_renaming_the_module_changes_no_resource_by_a_type(box):
    box.main('variable "size" {}\nresource "terraform_data" "a" { triggers_replace = var.size }')
    box.cli("apply", "-auto-approve", "-var", "size=3")
    assert "only because of the type of variable size" in box.refusal(variables={"size": 3})
    assert not box.module(variables={"size": "3"})["changed"]
    assert box.module(variables={"size": 3})["changed"], "the state is tfgate's own by now"


NUMBER = "{{ first.outputs.number.value }}"
SAVED = {"state": "planned", "plan_file": "p"}


def test_a_stub_is_followed_into_a_saved_plan_and_nothing_else_is(tmp_path, ansible):
    box = Sandbox(tmp_path)
    box.main("""
        resource "terraform_data" "a" {}
        output "number" { value = length(terraform_data.a.id) }
        output "known" { value = 1 }""")  # fmt: skip
    second = box.write("second/main.tf", ONE).parent

    def saves(text=None, **more):
        return {MODULE: box.options(project_path=str(second), variables={"text": text} if text else {}, **SAVED | more)}

    box.write("inner.yml", [saves("{{ item }}")])
    refused = [
        saves("{{ first.outputs.number.value + 1 }}"),
        saves("{{ lazy }}"),
        saves("{{ overwritten }}"),
        saves("{{ hostvars['localhost'].overwritten }}"),
        saves(variables_files=["made.tfvars"]),
        {"include_tasks": "inner.yml", "loop": [NUMBER]},
        {"block": [saves()], "environment": {"TF_VAR_text": NUMBER}},
    ]
    makes = [
        {"set_fact": {"overwritten": NUMBER, "clean": "fixed"}},
        {"copy": {"dest": str(second / "made.tfvars"), "content": f"text = {NUMBER}"}},
    ]
    tasks = [
        {"set_fact": {"overwritten": 1}},
        {MODULE: box.options(**SAVED), "register": "first"},
        *makes,
        {"command": "echo abc", "register": "commit"},
        *({"block": [task], "rescue": [{"meta": "noop"}]} for task in refused),
        saves("{{ commit.stdout }} {{ clean }} {{ first.outputs[which].value }}"),
        {MODULE: box.options(plan_file="p"), "register": "first"},
        *makes,
        saves("{{ overwritten }} {{ lazy }}"),
        saves(variables_files=["made.tfvars"]),
    ]
    run = box.playbook(tasks, ansible=ansible, vars={"lazy": NUMBER, "which": "known"})
    assert f"rescued={len(refused)} " in run.stdout and run.stdout.count("FAILED!") == len(refused)
    assert all("may be a stub" in line for line in run.stdout.splitlines() if "FAILED!" in line)


def test_a_variable_with_no_value_widens_nothing(box):
    box.main(ONE)
    box.module()
    assert '"targets" is null' in box.refusal(state="absent", targets=None)
    assert '"plan_file" is null' in box.refusal(plan_file=None)
    box.write("deployment.yml", "name: d\nstacks:\n  a:\n    path: stack\n    targets:\n")
    box.write("stack/main.tf", ONE)
    box.stacks()
    assert "targets is empty" in box.stacks(state="absent", ok=False)["msg"]


def test_the_inventory_and_the_run_do_not_hide_each_other(box):
    box.main(ONE)
    for variables, said in [
        ({"terraform_state": "present"}, "which would win"),
        ({"terraform_variables": {"text": "other"}}, "pass over the inventory's terraform_variables"),
    ]:
        box.write("hosts.yml", {"all": {"hosts": {"localhost": variables}}})
        assert said in box.play("apply", "-i", "hosts.yml", tf_project_path="project", tf_state="absent", ok=False).text


@pytest.mark.parametrize(
    ("top", "said"),
    [
        ({"defaults": {"optional_variables": {"text": "wide"}}}, "would beat the stack's own value"),
        ({"environments": {"dev": {"variables": {"text": "unused"}}}}, "no stack of dev declares"),
    ],
)
def test_a_shared_variable_is_used_where_it_is_meant(box, top, said):
    box.main(ONE)
    box.write("project/terraform.tfvars", 'text = "own"')
    box.write("other/main.tf", 'output "a" { value = 1 }')
    box.deploy({"a": {"path": "project", "scope": "global"}, "b": {"path": "other"}}, **top)
    assert said in box.stacks(ok=False)["msg"]


def test_a_slip_in_a_projects_own_file_is_refused(box):
    box.main(ONE)
    box.write("project/prod.tfvars", 'txet = "new"')
    assert 'did you mean "text"?' in box.refusal(variables_files=["prod.tfvars"])
