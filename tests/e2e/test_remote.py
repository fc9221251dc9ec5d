"""The `remote` backend and the `cloud` block, against a model of their server."""

import contextlib
import json

import pytest
from support import servers
from support.projects import ONE
from support.sandbox import Sandbox, resource_names
from support.terraform_cloud import HOST, TerraformCloud


@contextlib.contextmanager
def serving(box, cloud, block, workspaces):
    settings = f'hostname = "{HOST}"\norganization = "org"\nworkspaces {{ {workspaces} }}'
    box.main(f"terraform {{\n{block} {{\n{settings}\n}}\n}}\n{ONE}")
    with servers.http(cloud) as cloud.url:
        box.env["TF_CLI_CONFIG_FILE"] = str(box.write("cli.tfrc", cloud.cli_config()))
        yield cloud


@pytest.mark.parametrize("block", ['backend "remote"', "cloud"])
def test_a_named_workspace(box, block):
    with serving(box, TerraformCloud("app"), block, 'name = "app"') as cloud:
        assert 'fixes it as "app"' in box.refusal(workspace="dev")
        box.module(state="planned", plan_file="p")
        assert box.module(plan_file="p")["changed"] and not box.module()["changed"]
    assert list(cloud.states) == ["app"] and resource_names(cloud.states["app"]) == ["a"]


def test_a_prefix(box):
    with serving(box, TerraformCloud(), 'backend "remote"', 'prefix = "app-"') as cloud:
        assert "a dry run does not create it" in box.refusal(workspace="dev", check=True) and not cloud.states
        box.module(workspace="dev")
        assert box.module(workspace="prod", check=True)["changed"] and list(cloud.states) == ["app-dev"]
        box.module(workspace="prod")
    assert {name: resource_names(state) for name, state in cloud.states.items()} == {
        "app-dev": ["a"],
        "app-prod": ["a"],
    }


def test_runs_on_the_server_get_variables_by_file_and_save_no_plan(box):
    with serving(box, TerraformCloud("app", runs_remotely=True), 'backend "remote"', 'name = "app"') as cloud:
        dry = box.module(check=True, variables={"text": "sent"})
        assert dry["changed"] and "1 to add" in dry["plan"]["text"] and "does not hand over" in dry["warnings"][0]
        assert json.loads(cloud.uploads[0]["zz-tfgate.auto.tfvars.json"]) == {"text": "sent"}
        assert "beats the task's" in dry["warnings"][1]
        assert "the plan cannot be saved" in box.refusal(state="planned", plan_file="p")
        assert "cannot judge" in box.refusal(check_destroy=True)
    assert not list(box.project.glob("*.tfvars.json"))


def test_a_dry_run_of_a_cloud_block_is_speculative(tmp_path):
    box = Sandbox(tmp_path, "terraform")
    with serving(box, TerraformCloud("app", runs_remotely=True), "cloud", 'name = "app"') as cloud:
        dry = box.module(check=True, check_destroy=True)
    assert dry["changed"] and dry["stubbed_outputs"] == ["text"] and "cannot judge a speculative" in dry["warnings"][1]
    assert cloud.speculative == [True]
