"""A saved plan is bound to its folder, state, workspace, variables and direction."""

import hashlib
import shutil

import pytest
from support.projects import ENCRYPTION, LOCAL_BACKEND, ONE, S3_BACKEND, TWO
from support.sandbox import Sandbox, resource_names


def test_an_empty_plan_changes_nothing(both):
    both.main(ONE)
    both.module()
    assert not both.module(state="planned", plan_file="p")["changed"]
    result = both.module(plan_file="p")
    assert not result["changed"] and result["outputs"]["text"]["value"] == "first"


def test_direction(both):
    both.main(TWO)
    both.cli("plan", "-out=create")
    assert "it would create terraform_data.a" in both.refusal(state="absent", plan_file="create")
    both.module(plan_file="create")
    assert "does not exist" in both.refusal(state="absent", plan_file="missing")
    both.cli("plan", "-destroy", "-target=terraform_data.b", "-out=one")
    assert "apply it with state: absent" in both.refusal(plan_file="one")
    assert "check_destroy refuses" in both.refusal(state="absent", plan_file="one", check_destroy=True)
    assert "forbid rule" in both.refusal(state="absent", plan_file="one", forbid=[{"address": "*.b"}])
    assert both.resources() == ["a", "b"]
    assert both.module(state="absent", plan_file="one")["changed"] and both.resources() == ["a"]


def test_a_dry_run_never_reports_from_an_old_plan_file(both):
    both.main(ONE)
    both.module(check=True, plan_file="p")
    both.main(TWO)
    assert both.module(check=True, plan_file="p")["plan"]["add"] == 2

    asked_for = both.module(state="planned", plan_file="p")["plan"]["digest"]
    assert both.module(check=True, plan_file="p")["plan"]["digest"] == asked_for
    both.main(ONE)
    assert "is out of date" in both.refusal(check=True, plan_file="p")
    assert both.module(check=True, plan_file="p", plan_digest=asked_for)["plan"]["add"] == 2
    both.module()
    assert "is stale" in both.refusal(check=True, plan_file="p", plan_digest=asked_for)


def test_a_plan_that_fails_voids_the_former_one(box):
    box.main(ONE)
    box.module(state="planned", plan_file="p")
    box.main(ONE + 'output "broken" { value = var.nothing }')
    box.refusal(state="planned", plan_file="p")
    assert "does not exist" in box.refusal(plan_file="p") and box.resources() == []


def test_the_digest_is_that_of_a_file_which_plain_terraform_applies(both):
    both.main(ONE)
    digest = both.module(state="planned", plan_file="p")["plan"]["digest"]
    assert digest == hashlib.sha256((both.project / "p").read_bytes()).hexdigest()
    both.cli("apply", "p")
    assert both.resources() == ["a"]


@pytest.mark.parametrize("tool", ["terraform", "tofu", "terraform-0.13"])
def test_a_first_plan_is_bound_to_its_folder_and_its_empty_state(tmp_path, tool):
    box = Sandbox(tmp_path, tool)
    box.main('variable "text" {}\noutput "text" { value = var.text }')
    box.write("other/main.tf", 'variable "text" {}\noutput "other" { value = var.text }')
    saved = {"plan_file": box.root / "p", "variables": {"text": "planned"}}
    box.module(state="planned", **saved)
    assert "is another project" in box.refusal(project_path="other", **saved)
    box.module(variables={"text": "meanwhile"})
    assert "plan again" in box.refusal(**saved)
    assert "meanwhile" in (box.project / "terraform.tfstate").read_text()


def test_an_encrypted_plan_is_bound_to_its_variables_and_workspace(tmp_path):
    box = Sandbox(tmp_path, "tofu")
    box.main(ONE + ENCRYPTION)
    fitting = {"plan_file": "p", "workspace": "dev", "variables": {"text": "approved"}}
    box.module(state="planned", **fitting)
    assert b"approved" not in (box.project / "p").read_bytes()
    assert 'variable "text"' in box.refusal(**fitting | {"variables": {"text": "other"}})
    assert 'made for workspace "dev", not "prod"' in box.refusal(**fitting | {"workspace": "prod"})
    result = box.module(**fitting)
    assert result["outputs"]["text"]["value"] == "approved" and "warnings" not in result


def test_workspace_backend_and_variables(both):
    both.main(ONE + LOCAL_BACKEND + 'variable "n" { type = list(number) }')
    both.cli("init", "-backend-config=workspace_dir=A")
    both.cli("workspace", "new", "dev")
    both.cli("plan", "-out=p", "-var=text=7", "-var=n=[1]")
    fitting = {"plan_file": "p", "workspace": "dev", "backend_config": {"workspace_dir": "A"}, "init_reconfigure": True}

    assert 'made for workspace "dev", not "prod"' in both.refusal(**fitting | {"workspace": "prod"})
    assert "its workspace_dir differs" in both.refusal(**fitting | {"backend_config": {"workspace_dir": "B"}})
    assert 'variable "text"' in both.refusal(**fitting, variables={"text": "other"})
    both.write("project/other.tfvars", "n = [2]")
    assert 'variable "n"' in both.refusal(**fitting, variables_files=["other.tfvars"])
    assert not list(both.project.glob("[AB]/*/*.tfstate"))
    both.module(**fitting, variables={"text": 7, "n": ["1"]})
    assert both.resources("project/A/dev/terraform.tfstate") == ["a"]


def test_a_plan_moved_alone_to_another_machine(both, aws):
    both.main(ONE + S3_BACKEND + 'resource "null_resource" "n" {}')
    bucket = aws.bucket()
    other = Sandbox(both.root / "other", both.tool)
    shutil.copytree(both.project, other.project)
    for machine in (both, other):
        machine.env |= aws.env
    both.module(state="planned", plan_file=other.project / "p", backend_config=aws.backend(bucket))

    assert "its key differs" in other.refusal(plan_file="p", backend_config=aws.backend(bucket, "else"), data_dir="d")
    other.module(plan_file="p", backend_config=aws.backend(bucket))
    assert {key: resource_names(state) for key, state in aws.objects(bucket).items()} == {"main.tfstate": ["a", "n"]}
    assert "plan again" in other.refusal(plan_file="p")


def test_a_plan_of_local_state_is_not_applied_in_another_folder(both):
    both.main(ONE)
    shutil.copytree(both.project, both.root / "copy")
    both.module()
    both.module(state="planned", plan_file="../copy/p", variables={"text": "second"})
    assert "from another state" in both.refusal(project_path="copy", plan_file="p")


def test_a_moved_plan_brings_its_provider_versions(box):
    box.main('resource "null_resource" "n" {}')
    box.module(state="planned", plan_file="p")
    (installed,) = box.project.glob(".terraform/providers/*/*/null/*")
    mirror = box.root / "mirror" / installed.parent.relative_to(box.project / ".terraform/providers")
    for version in (installed.name, "99.0.0"):
        shutil.copytree(installed, mirror / version)
    shutil.rmtree(box.project / ".terraform")
    (box.project / ".terraform.lock.hcl").unlink()
    assert box.module(plan_file="p", plugin_paths=[box.root / "mirror"])["changed"]
