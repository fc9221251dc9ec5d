"""Ordinary mistakes that would destroy, duplicate, leak or mislead."""

import json
import re
import shutil

import pytest
from support.projects import DOWNSTREAM, ONE, TWO, UPSTREAM
from support.sandbox import resource_names, statuses

CHAIN = {"up": {"path": "up"}, "down": {"path": "down", "inputs": {"upstream": "up.outputs.id"}}}


@pytest.fixture
def chain(box):
    box.write("up/main.tf", UPSTREAM)
    box.write("down/main.tf", DOWNSTREAM)
    box.deploy(CHAIN)
    return box


@pytest.fixture
def on_s3(box, aws):
    """Writes a deployment on S3, for a new agent unless it is to be the same one."""
    box.env |= aws.env
    config = {"bucket": aws.bucket(), "region": "us-east-1", "use_path_style": True}

    def deploy(stacks, same_agent=False, prefix="d", **defaults):
        if not same_agent:
            shutil.rmtree(box.root / ".tfgate", ignore_errors=True)
        box.deploy(stacks, defaults={"backend": {"type": "s3", "prefix": prefix, "config": config}} | defaults)

    return deploy


def test_an_empty_option_lifts_no_guard(box):
    box.main(ONE)
    box.module()
    assert '"workspace" is empty' in box.refusal(workspace="", state="absent")
    assert '"policies" is empty' in box.refusal(policies="", state="absent")
    assert box.resources() == ["a"]


def test_a_variable_with_the_wrong_name_selects_nothing(chain):
    chain.deploy({"up": {"path": "up", "variables": {"note": "{{ release | default(1) }}{{ report | default(1) }}"}}})
    slips = {"terraform_stacks_environment": "dev", "stacks": "up", "terraform_stacks_max_paralel": 1}
    refusal = chain.play("stacks", deployment="deployment.yml", ok=False, **slips).stdout
    assert all(f"mean {name}?" in refusal for name in ("tf_environments", "tf_stacks", "terraform_stacks_max_parallel"))
    refusal = chain.play("destroy", project_path="up", terraform_workspce="dev", ok=False).stdout
    assert "mean tf_project_path?" in refusal and "mean terraform_workspace?" in refusal

    shared = chain.write("shared.yml", {"report": "x", "terraform_version": "1", "environments": ["dev"]})
    chain.play("stacks", "--check", "-e", f"@{shared}", deployment="deployment.yml")
    assert "did you mean release?" in chain.play("stacks", deployment="deployment.yml", relase="2", ok=False).stdout
    assert "did you mean release?" in chain.command("plan", "--extra-vars", "relase=2", ok=False).stderr


def test_a_copied_file_does_not_destroy_the_original(box):
    box.write("shop/main.tf", TWO)
    box.write("blog/main.tf", 'resource "terraform_data" "blog" {}')
    box.deploy({"app": {"path": "shop"}})
    box.stacks()
    box.deploy({"app": {"path": "blog"}})
    assert "give it a name of its own" in box.stacks(ok=False)["msg"]
    box.write("blog/main.tf", ONE)
    assert "its source is now blog" in box.stacks()["warnings"][0]


def test_a_folder_that_was_applied_in_a_workspace(box):
    box.main(ONE)
    box.cli("workspace", "new", "prod")
    box.cli("apply", "-auto-approve")
    box.deploy({"app": {"path": "project"}})
    assert 'in the workspace "prod"' in box.stacks(ok=False)["msg"]
    box.cli("workspace", "select", "default")
    assert 'in the workspace "prod"' in box.stacks(ok=False)["msg"]
    box.deploy({"app": {"path": "project", "workspace": "default"}})
    assert box.stacks()["changed"]


def test_a_stack_that_is_renamed_with_its_folder(box):
    box.write("db/main.tf", ONE)
    box.deploy({"db": {"path": "db"}})
    box.stacks()
    (box.root / "db").rename(box.root / "database")
    box.deploy({"database": {"path": "database"}})
    assert "set moved_from: db" in box.stacks(ok=False)["msg"]


def test_an_older_checkout_learns_that_the_state_has_moved(box, on_s3):
    box.main(ONE)
    stacks = {"app": {"path": "project"}}
    on_s3(stacks, prefix="one")
    box.stacks()
    box.main(TWO)
    on_s3(stacks, same_agent=True, prefix="two", init_migrate_state=True)
    box.stacks()
    on_s3(stacks, prefix="one")
    assert "two/app/terraform.tfstate" in box.stacks(ok=False)["msg"]


def test_a_local_state_is_noticed_after_another_agent_has_started_anew(box, on_s3):
    box.main(ONE)
    stacks = {"app": {"path": "project"}}
    box.deploy(stacks)
    box.stacks()
    (box.root / ".tfgate").rename(box.root / "laptop")
    on_s3(stacks)
    box.stacks()
    on_s3(stacks, init_migrate_state=True)
    (box.root / "laptop").rename(box.root / ".tfgate")
    assert "1 resources that nothing tracks" in box.stacks()["warnings"][0]


def test_an_import_reaches_the_ledger(box, on_s3):
    box.main('resource "terraform_data" "a" {}')
    on_s3({"old": {"path": "project"}})
    box.command("exec", "old", "--", "import", "terraform_data.a", "x")
    on_s3({"new": {"path": "project"}})
    assert "set moved_from: old" in box.stacks(ok=False)["msg"]


def test_a_round_to_destroy_obeys_what_has_happened_since(chain):
    def destroy_after(event):
        digest = chain.stacks(state="planned", destroy=True, plan_dir="plans")["digest"]
        event()
        result = chain.stacks(state="absent", plan_dir="plans", plan_digest=digest, ok=False)
        assert resource_names(chain.stack_state("up")) == ["a", "note"] and statuses(result)["up"] == "blocked"
        return result["msg"]

    chain.stacks(stacks=["up"])
    assert "it had none at the plan" in destroy_after(lambda: chain.stacks(stacks=["down"]))
    assert "now says to keep" in destroy_after(lambda: chain.deploy(CHAIN | {"up": {"path": "up", "keep": True}}))


def test_drift_shows_right_after_a_sequence_of_rounds(chain):
    for _ in range(2):
        digest = re.search(r"Digest: (\w+)", chain.command("plan", "--out", "plans").stdout)[1]
        chain.command("apply", "--plan", "plans", "--digest", digest)
    chain.command("exec", "down", "--", "taint", "terraform_data.b")
    assert re.search("down +ready", chain.command("plan", "--out", "plans").stdout)


def test_a_round_in_a_folder_of_the_users(chain):
    mine = {"plans/manifest.json": json.dumps({"version": 1}), "plans/up.txt": "notes"}
    for name, content in mine.items():
        path = chain.write(name, content)
        assert "tfgate did not write" in chain.stacks(state="planned", plan_dir="plans", ok=False)["msg"]
        assert path.read_text() == content
        path.unlink()
    chain.write("plans/other.txt", "notes")
    chain.stacks(state="planned", plan_dir="plans")
    chain.commit(chain.root / "plans")
    assert chain.run("git", "ls-files", cwd=chain.root / "plans").stdout.split() == ["other.txt", "up.txt"]


@pytest.mark.parametrize("typed", ["{v: !HUSH }", "{v: *HUSH}", "{v:HUSH}"])
def test_an_error_in_yaml_quotes_no_value(box, typed):
    box.write("deployment.yml", f"name: d\nstacks:\n  app: {{path: app, variables: {typed}}}\n")
    message = box.stacks(ok=False)["msg"]
    assert "deployment.yml:3" in message and "HUSH" not in message
