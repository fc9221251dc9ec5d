"""present, absent and planned, on Terraform and OpenTofu."""

import hashlib
import stat

import pytest
from support.projects import LOCAL_BACKEND, ONE, TWO
from support.sandbox import actions, values


def test_check_apply_converge_destroy(both):
    both.main(TWO)
    dry = both.module(check=True)
    assert dry["changed"] and dry["plan"]["add"] == 2
    assert "terraform_data.a will be created" in dry["plan"]["text"] == dry["diff"]["prepared"]
    assert not list(both.project.glob("*.tfstate*"))

    applied = both.module()
    assert applied["changed"] and applied["workspace"] == "default" and applied["state"] == "present"
    assert applied["outputs"] == {"text": {"value": "first", "type": "string", "sensitive": False}}
    assert "Apply complete! Resources: 2 added" in applied["stdout"]

    again = both.module()
    assert not again["changed"] and again["outputs"] == applied["outputs"]

    assert both.module(state="absent", check=True)["plan"]["destroy"] == 2
    assert both.resources() == ["a", "b"]
    destroyed = both.module(state="absent")
    assert destroyed["changed"] and destroyed["outputs"] == {} and both.resources() == []
    assert not both.module(state="absent")["changed"]
    assert not list(both.temp.iterdir())


def test_saved_plan_is_applied_only_with_its_digest(both):
    both.main(ONE)
    planned = both.module(state="planned", plan_file="p.tfplan")
    file = both.project / "p.tfplan"
    assert planned["changed"] and planned["plan"]["file"] == str(file)
    assert planned["plan"]["digest"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    assert "not the approved plan" in both.refusal(plan_file="p.tfplan", plan_digest="0" * 64)
    assert "is empty" in both.refusal(plan_file="p.tfplan", plan_digest="")
    assert both.resources() == []
    applied = both.module(plan_file="p.tfplan", plan_digest=planned["plan"]["digest"])
    assert actions(applied) == {"terraform_data.a": "create"} and both.resources() == ["a"]
    assert "will be created" in applied["plan"]["text"]

    both.module(state="planned", destroy=True, plan_file="d.tfplan")
    assert both.resources() == ["a"]
    assert both.module(state="absent", plan_file="d.tfplan")["changed"] and both.resources() == []


def test_variables_and_their_files_beat_the_environment_and_may_not_disagree(both):
    both.main(ONE)
    both.env["TF_VAR_text"] = "environment"
    assert values(both.module()["outputs"]) == {"text": "environment"}
    both.write("project/x.auto.tfvars", 'text = "auto"')
    assert values(both.module(variables={"text": "task"})["outputs"]) == {"text": "task"}
    both.write("project/prod.tfvars", '\ufefftext = "file"\r\n')
    assert values(both.module(variables_file="prod.tfvars")["outputs"]) == {"text": "file"}
    assert "which would win" in both.refusal(variables={"text": "task"}, variables_file="prod.tfvars")


def test_backend_files_add_to_backend_config_and_workspaces_are_apart(both):
    both.main(ONE + LOCAL_BACKEND)
    both.write("project/a=b.hcl", 'path = "from-file.tfstate"')
    backend = {"backend_config": {"workspace_dir": "spaces"}, "backend_config_files": ["a=b.hcl"]}
    assert "which would win" in both.refusal(**backend | {"backend_config": {"path": "no.tfstate"}})
    both.module(**backend)
    assert both.module(workspace="dev", **backend)["changed"]
    assert (
        both.resources("project/from-file.tfstate") == both.resources("project/spaces/dev/terraform.tfstate") == ["a"]
    )
    assert not (both.project / "no.tfstate").exists()


def test_init_runs_again_when_terraform_needs_it(both):
    both.main(ONE)
    both.module()
    both.write("project/child/main.tf", 'resource "null_resource" "c" {}')
    both.main(ONE + 'module "child" { source = "./child" }')
    assert actions(both.module()) == {"module.child.null_resource.c": "create"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"varaibles": {}}, 'unsupported option "varaibles"; did you mean "variables"?'),
        ({"state": "plannd"}, 'option "state" cannot be "plannd"; did you mean "planned"?'),
        ({"lock": "perhaps"}, 'option "lock" must be true or false'),
        ({"variables": ["a"]}, 'option "variables" must be a dictionary, not a list'),
        ({"variables": {"txet": "a"}}, 'did you mean "text"?'),
        ({"state": "planned"}, 'needs the option "plan_file"'),
        ({"destroy": True}, "use state: absent"),
        ({"timeouts": {"plan": 5}}, 'option "timeouts.plan" must be a duration'),
        ({"forbid": [{"address": "*", "operations": ["destroy"]}]}, "choose from create, delete, invoke, update"),
        ({"project_path": "nowhere"}, "nowhere: no such file or directory"),
        ({"project_path": "tmp"}, "holds no Terraform configuration"),
        ({"variables_files": ["gone.tfvars"]}, "gone.tfvars: no such file"),
        ({"backend_config": {"bucket": "b"}}, "has no backend block"),
        ({"binary_path": "terrafrom"}, '"terrafrom": executable file not found'),
        ({"workspace": "../up"}, "no valid workspace name"),
    ],
)
def test_bad_options_are_named(box, options, message):
    box.main(ONE)
    assert message in box.refusal(**options)
    assert box.resources() == []
