"""Backends, workspaces and state files."""

import pytest
from support.projects import LOCAL_BACKEND, ONE, S3_BACKEND, TWO
from support.sandbox import Sandbox, resource_names


def at(path):
    return {"backend_config": {"path": path}}


def test_a_changed_backend_is_refused_unless_told_what_to_do(both):
    both.main(ONE + LOCAL_BACKEND)
    both.module(**at("A"))
    both.write("project/b.hcl", 'path = "A"')
    assert not both.module(backend_config_files=["b.hcl"])["changed"] and not both.module()["changed"]
    both.write("project/b.hcl", 'path = "B"')
    for changed in (at("B"), {"backend_config_files": ["b.hcl"]}):
        message = both.refusal(**changed)
        assert "init_reconfigure" in message and "init_migrate_state" in message
    assert both.module(**at("B"), init_reconfigure=True)["plan"]["add"] == 1

    both.cli("init", "-reconfigure", "-backend-config=path=A")
    assert "init_reconfigure" in both.refusal(**at("B"))


def test_migration(both):
    both.main(TWO + LOCAL_BACKEND)
    both.module(**at("taken"), targets=["terraform_data.b"])
    both.module(**at("A"), init_reconfigure=True)
    assert "already has state" in both.refusal(**at("taken"), init_migrate_state=True)
    assert both.resources("project/taken") == ["b"]

    dry = both.module(**at("B"), init_migrate_state=True, check=True)
    assert dry["changed"] and dry["plan"]["add"] == 0 and not (both.project / "B").exists()
    moved = both.module(**at("B"), init_migrate_state=True)
    assert moved["changed"] and moved["plan"]["add"] == 0 and both.resources("project/B") == ["a", "b"]
    assert not both.module(**at("B"), init_migrate_state=True, provider_upgrade=True)["changed"]


def test_migration_from_no_backend_to_s3(both, aws):
    both.main(ONE)
    both.module()
    both.main(ONE + S3_BACKEND)
    both.env |= aws.env
    bucket = aws.bucket()
    assert "init_migrate_state" in both.refusal(backend_config=aws.backend(bucket))
    options = {"backend_config": aws.backend(bucket), "init_migrate_state": True}
    assert both.module(**options, check=True)["plan"]["add"] == 0 and aws.objects(bucket) == {}
    assert both.module(**options)["plan"]["add"] == 0
    assert resource_names(aws.objects(bucket)["main.tfstate"]) == ["a"]


def test_workspaces(both):
    both.main(ONE + LOCAL_BACKEND)
    spaces = both.project / "terraform.tfstate.d"
    assert both.module(workspace="one", check=True)["changed"] and not spaces.exists()
    assert not both.module(workspace="one", state="absent", purge_workspace=True)["changed"] and not spaces.exists()
    both.module(workspace="one")
    both.module(workspace="two")
    both.cli("workspace", "select", "one")
    assert "set workspace: one, or workspace: default" in both.refusal()
    both.module(workspace="two", targets=["no address"], ok=False)
    assert both.cli("workspace", "show").strip() == "one"

    purge = {"workspace": "one", "state": "absent", "purge_workspace": True}
    assert both.module(**purge, check=True)["changed"] and (spaces / "one").exists()
    assert both.module(**purge)["changed"] and [path.name for path in spaces.iterdir()] == ["two"]
    assert not both.module(state="absent", purge_workspace=True)["changed"]


def test_check_mode_leaves_the_bucket_as_it_was_and_its_plan_can_be_applied(both, aws):
    both.write("modules/child/main.tf", 'resource "null_resource" "child" {}')
    both.main(
        ONE + S3_BACKEND + 'module "m" { source = "../modules/child" }\noutput "w" { value = terraform.workspace }'
    )
    both.env |= aws.env
    bucket = aws.bucket()
    options = {"backend_config": aws.backend(bucket), "workspace": "new"}
    both.module(backend_config=aws.backend(bucket))
    before = aws.objects(bucket)

    dry = both.module(**options, check=True, plan_file="p")
    assert dry["plan"]["add"] == 2 and dry["outputs"]["w"]["value"] == "new"
    dry = both.module(**options, check=True, plan_file="p")
    assert dry["changed"]
    assert not both.module(**options, check=True, state="absent", purge_workspace=True)["changed"]
    assert both.module(check=True, variables={"text": "second"})["changed"]
    both.call("terraform_output", both.options(workspace="new"), ok=False)
    assert aws.objects(bucket) == before

    both.module(**options, plan_file="p", plan_digest=dry["plan"]["digest"])
    assert resource_names(aws.objects(bucket)["env:/new/main.tfstate"]) == ["a", "child"]
    assert "is stale" in both.refusal(**options, plan_file="p")
    both.module(**options, state="absent", purge_workspace=True)
    assert aws.objects(bucket) == before


def test_state_file_is_read_and_written(both):
    both.main(ONE)
    both.module(state_file="own.tfstate")
    assert both.module(state_file="own.tfstate", variables={"text": "second"})["plan"]["change"] == 1
    both.module(state_file="own.tfstate", state="planned", destroy=True, plan_file="p")
    assert "another state" in both.refusal(state="absent", plan_file="p")
    both.module(state_file="own.tfstate", state="absent", plan_file="p")
    assert both.resources("project/own.tfstate") == [] and not (both.project / "terraform.tfstate").exists()


def test_variables_in_an_opentofu_backend(tmp_path):
    box = Sandbox(tmp_path, "tofu")
    box.main("""
        variable "env" {}
        locals { path = "${var.env}.tfstate" }
        terraform {
          backend "local" { path = local.path }
        }
        resource "terraform_data" "a" {}
        output "key" {
          value     = "secret"
          sensitive = true
        }""")
    assert box.module(variables={"env": "dev"}, workspace="default")["outputs"]["key"]["value"] == "secret"
    assert box.resources("project/dev.tfstate") == ["a"]
    assert "init_reconfigure" in box.refusal(variables={"env": "prod"})


@pytest.mark.parametrize("tool", ["terraform-1.5", "terraform-0.13"])
def test_old_versions(tmp_path, tool):
    box = Sandbox(tmp_path, tool)
    box.main(LOCAL_BACKEND + """
        variable "n" { default = 1 }
        resource "null_resource" "a" { count = var.n }
        output "ids" { value = null_resource.a[*].id }""")  # fmt: skip
    options = {"backend_config": {"workspace_dir": "w"}, "workspace": "dev"}
    dry = box.module(**options, check=True)
    assert dry["plan"]["add"] == 1 and dry["outputs"]["ids"]["value"] == ["(known after apply)"]
    applied = box.module(**options)
    again = box.module(**options)
    assert applied["changed"] and not again["changed"] and again["outputs"] == applied["outputs"]
    box.module(**options, state="planned", plan_file="p", variables={"n": 2})
    assert "workspace" in box.refusal(**options | {"workspace": "prod"}, plan_file="p")
    assert len(box.module(**options, plan_file="p", variables={"n": 2})["outputs"]["ids"]["value"]) == 2
    assert box.module(**options, state="absent")["plan"]["destroy"] == 2
    assert not box.module(**options, state="absent")["changed"]


def test_an_older_version_is_refused(box):
    box.main(ONE)
    box.binary = box.script("terraform", "echo 'Terraform v0.12.31'")
    assert "Terraform 0.12.31, and tfgate needs 0.13.0 or later" in box.refusal()
