"""A state is its lineage at its real place, whatever happens to the file, the checkout or the agent."""

import json
import re
import shutil

import pytest
from support import servers
from support.projects import LOCAL_BACKEND, ONE, S3_BACKEND, run_of
from support.sandbox import Sandbox, resource_names, statuses
from support.tools import tfgate_binary

COUNTED = run_of("echo made >>$CLOUD")


@pytest.fixture(autouse=True)
def cloud(box):
    box.env["CLOUD"] = str(box.root / "cloud")
    box.write("a/main.tf", COUNTED)


def made(box):
    return len((box.root / "cloud").read_text().split()) if (box.root / "cloud").exists() else 0


@pytest.fixture
def server():
    states = servers.HttpStates()
    with servers.http(states) as states.url:
        yield states


def at(server, name):
    return {"type": "http", "config": {"address": f"{server.url}/{name}"}}


def refusal(box, **options):
    """It is the same in a dry run, and when it is met again."""
    messages = {box.stacks(check=check, ok=False, **options)["msg"] for check in (True, False, False)}
    assert len(messages) == 1, messages
    return messages.pop()


def s3(box, aws, **config):
    box.env |= aws.env
    return {"type": "s3", "config": {"bucket": aws.bucket(), "region": "us-east-1", "use_path_style": True} | config}


def test_consent_is_for_one_change_until_its_line_is_written_anew(box, server):
    def run(address, consent=None, ok=True):
        box.deploy({"a": {"path": "a", "backend": at(server, address), "init_reconfigure": consent}})
        return box.stacks(ok=ok)

    run("one")
    assert "nothing tracks the resources" in run("two", True)["warnings"][0]
    assert f"init_reconfigure: {server.url}/three to start" in run("three", True, ok=False)["msg"]
    run("four", f"{server.url}/three", ok=False)
    run("three", f"{server.url}/three")
    run("three")
    run("four", True)
    assert made(box) == 4


def test_a_file_takes_turns_among_listed_addresses_and_each_stays_guarded(box, server):
    def run(address, ok=True):
        listed = [f"{server.url}/{name}" for name in ("blue", "green")]
        box.deploy({"a": {"path": "a", "backend": at(server, address), "init_reconfigure": listed}})
        return box.stacks(ok=ok)

    assert [run(address)["changed"] for address in ("blue", "green", "blue", "green")] == [True, True, False, False]
    del server.states["/blue"]
    assert "had 1 resources" in run("blue", ok=False)["msg"] and made(box) == 2


def test_a_state_moves_between_servers_and_an_alias_moves_nothing(box, aws, tmp_path):
    first = s3(box, aws)

    def run(url, ok=True, **settings):
        backend = first | {"config": first["config"] | {"endpoints": {"s3": url}}}
        box.deploy({"a": {"path": "a", "backend": backend} | settings})
        return box.stacks(ok=ok)

    run(aws.url)
    assert not run(aws.url.replace("127.0.0.1", "localhost"), init_migrate_state=True)["changed"]
    with servers.moto(tmp_path) as other:
        other.s3.create_bucket(Bucket=first["config"]["bucket"])
        assert "set init_migrate_state: true" in run(other.url, ok=False)["msg"]
        assert "was moved from" in run(other.url, init_migrate_state=True)["summary"]
        assert not run(other.url)["changed"]
        shutil.rmtree(box.root / ".tfgate")
        assert "update the checkout" in run(aws.url, ok=False)["msg"] and made(box) == 1


def test_another_lineage_stops_a_plan_and_a_read(box, server):
    box.deploy({"a": {"path": "a", "backend": at(server, "a")}})
    box.stacks()
    server.states["/a"] = json.dumps(json.loads(server.states["/a"]) | {"lineage": "another"}).encode()
    assert "its lineage is another" in refusal(box)
    assert "its lineage is another" in box.command("output", ok=False).text


@pytest.mark.parametrize("meanwhile", ["nothing", "the old one is applied", "the file changes again"])
def test_the_next_run_finishes_a_move_that_stopped_after_the_copy(box, server, meanwhile):
    def refusing(method, path, headers, body):
        return (403, b"") if b"tfgate_moved_to" in body and server.is_stuck else server(method, path, headers, body)

    def run(name, address, ok=True, **settings):
        backend = {"type": "http", "config": {"address": f"{url}/{address}", "retry_max": 0}}
        box.deploy({name: {"path": "a", "backend": backend} | settings})
        return box.stacks(ok=ok)

    with servers.http(refusing) as url:
        server.is_stuck = True
        run("old", "one")
        assert "could not be closed" in run("new", "two", moved_from="old", ok=False)["msg"]
        server.is_stuck = False
        if meanwhile == "the old one is applied":
            box.write("a/more.tf", ONE)
            run("old", "one")
        last = "three" if meanwhile == "the file changes again" else "two"
        result = run("new", last, moved_from="old" if last == "three" else None)
        assert statuses(result) == {"new": "applied"} and not run("new", last)["changed"]
    assert [name for name, state in server.states.items() if resource_names(state)] == [f"/{last}"] and made(box) == 1


def test_a_run_that_is_killed_in_its_first_apply_has_told_the_ledger(box):
    box.deploy({"a": {"path": "a"}})
    killer = box.script("bin/terraform", f'{box.binary} "$@"; code=$?\n[ "$1" != apply ] || kill -9 $PPID\nexit $code')
    box.stacks(binary_path=killer, ok=False)
    box.deploy({"b": {"path": "a"}})
    assert "set moved_from: a" in refusal(box) and made(box) == 1


def test_a_changed_name_finds_its_states_and_a_name_from_a_variable_is_another_deployment(box):
    def run(name, ok=True, **settings):
        box.write("deployment.yml", {"name": name, "stacks": {"a": {"path": "a"} | settings}})
        return box.stacks(ok=ok)

    run("shop")
    assert "put name: shop back" in run("webshop", ok=False)["msg"]
    assert run("webshop", init_migrate_state=True)["changed"] and made(box) == 1
    assert "applied" in box.command("history", "a").stdout
    box.write("deployment.yml", {"name": "shop-{{ tenant }}", "stacks": {"a": {"path": "a"}}})
    for tenant in ("one", "two"):
        box.command("apply", "--auto-approve", "--extra-vars", f"tenant={tenant}")
    assert made(box) == 3


def test_two_files_cannot_take_each_others_state_and_one_may_move(box):
    stacks = {"a": {"path": "a"}}
    box.deploy(stacks, defaults={"backend": {"prefix": "fixed"}})
    box.commit(box.root)
    box.stacks()
    box.write("a/more.tf", ONE)
    for name in ("d", "copy"):
        twin = box.write("copy.yml", {"name": name, "stacks": stacks, "defaults": {"backend": {"prefix": "fixed"}}})
        assert re.search(r"belongs to \S+deployment.yml", refusal(box, src=twin))
    (box.root / "deployment.yml").rename(twin)
    assert box.stacks(src=twin)["stacks"]["a"]["plan"]["add"] == 1


def test_the_default_state_outlasts_git_clean_and_is_refused_in_a_build(box):
    box.deploy({"a": {"path": "a"}})
    box.write(".gitignore", "")
    box.commit(box.root)
    box.stacks()
    box.run("git", "clean", "-xdfq", "-e", "/cloud", "-e", "/tmp")
    box.run("sh", "-c", refusal(box).partition("To put it back: ")[2], ok=None)
    assert not box.stacks()["changed"] and made(box) == 1
    box.env["CI"] = "true"
    assert "set state_dir to a folder that lasts" in refusal(box)
    box.run(tfgate_binary(), "validate", "deployment.yml")
    assert not box.stacks(state_dir=".tfgate/state")["changed"]


def test_a_state_that_was_made_by_hand_moves_to_one_environment(box):
    box.write("a/backend.tf", LOCAL_BACKEND)
    box.cli("init", "-backend-config=path=live.tfstate", cwd=box.root / "a")
    box.cli("apply", "-auto-approve", cwd=box.root / "a")
    box.deploy({"a": {"path": "a"}}, environments={"dev": {}, "prod": {}})
    assert "plain Terraform finds a state in its folder" in box.stacks(ok=False)["msg"]
    box.deploy({"a": {"path": "a", "init_migrate_state": True}}, environments={"dev": {}, "prod": {}})
    assert "would both take the state" in box.stacks(ok=False, environments=["dev"])["msg"]
    box.deploy({"a": {"path": "a"}}, environments={"dev": {}, "prod": {"stacks": {"a": {"init_migrate_state": True}}}})
    box.stacks(environments=["prod"])
    assert resource_names(box.stack_state("prod/a")) == ["run"] and made(box) == 1
    assert statuses(box.stacks()) == {"dev/a": "applied", "prod/a": "unchanged"}


@pytest.mark.parametrize(
    ("block", "file", "backend", "words"),
    [
        ('key = "k"', "", {"type": "s3", "config": {"bucket": "b"}}, None),
        ('key = "k"', "", {"type": "s3", "config": {"bucket": "b", "key": "k"}}, None),
        ('region = "eu-west-1"', "", {"type": "s3", "config": {"bucket": "b", "region": "us-east-1"}}, None),
        ('key = ""', 'key = "k"', {"type": "s3", "config": {"bucket": "b"}}, None),
        ('bucket = "c"', "", {"type": "s3", "config": {"bucket": "b"}}, "its backend block in s3://c/"),
        (
            'key = "k"',
            "",
            {"type": "s3", "config": {"bucket": "b"}, "prefix": "p"},
            "the deployment puts its state in s3://b/p/a",
        ),
        ("", 'key = "k"', {"config": {"bucket": "b", "key": "other"}}, "backend.tfvars in s3://b/k"),
        ('key = "k"', 'key = "other"', {"config": {"bucket": "b"}}, "its backend block puts its state in s3://b/k"),
        ('key = "k"', "", {"type": "gcs", "config": {"bucket": "b"}}, "set backend: {type: s3} on the stack"),
    ],
)
def test_places_that_disagree_on_an_address_are_refused(box, block, file, backend, words):
    box.write("a/backend.tf", f'terraform {{\n  backend "s3" {{\n    {block}\n  }}\n}}\n')
    if file:
        box.write("a/backend.tfvars", file)
    box.deploy({"a": {"path": "a"}}, defaults={"backend": backend})
    result = box.run(tfgate_binary(), "validate", "deployment.yml", ok=words is None)
    assert words is None or words in result.text


def without_rights(aws, is_denied):
    """Moto behind a server that refuses some requests."""

    def answer(method, path, headers, body):
        if is_denied(method, path):
            return 403, b"<Error><Code>AccessDenied</Code></Error>"
        return servers.forward(aws.url, method, path, headers, body)

    return servers.http(answer)


def test_a_derived_s3_state_is_locked_unless_the_file_does_without(box, aws):
    backend = s3(box, aws)
    box.deploy({"a": {"path": "a"}}, defaults={"backend": backend})
    with without_rights(aws, lambda method, path: method != "GET" and ".tflock" in path) as box.env["AWS_ENDPOINT_URL"]:
        assert box.stacks(check=True)["changed"]
        assert "use_lockfile: false" in box.stacks(ok=False)["msg"] and made(box) == 0
        backend["config"]["use_lockfile"] = False
        box.deploy({"a": {"path": "a"}}, defaults={"backend": backend})
        assert "warnings" not in box.stacks() and len(aws.objects(backend["config"]["bucket"])) == 2


def test_a_terraform_with_no_lock_file_needs_the_files_word(tmp_path, aws):
    box = Sandbox(tmp_path / "old", "terraform-1.5")
    box.env |= aws.env
    box.write("a/main.tf", ONE)
    config = {"bucket": aws.bucket(), "region": "us-east-1", "endpoint": aws.url, "force_path_style": True}
    config |= {"skip_credentials_validation": True}
    box.deploy({"a": {"path": "a"}}, defaults={"backend": {"type": "s3", "config": config}})
    assert "nothing would lock its state" in refusal(box)
    box.deploy({"a": {"path": "a"}}, defaults={"backend": {"type": "s3", "config": config | {"use_lockfile": False}}})
    assert box.stacks()["changed"]


def test_a_first_run_creates_nothing_if_the_ledger_cannot_be_written(box, aws):
    box.deploy({"a": {"path": "a"}}, defaults={"backend": s3(box, aws)})
    with without_rights(aws, lambda method, path: method == "PUT" and "ledger" in path) as box.env["AWS_ENDPOINT_URL"]:
        assert "nothing was applied, because the ledger" in box.stacks(ok=False)["msg"] and made(box) == 0


def test_a_workspace_that_may_not_be_listed_is_still_found(box, aws):
    config = s3(box, aws, key="k")["config"]
    box.main(S3_BACKEND + COUNTED)
    box.module(backend_config=config, workspace="prod")
    with without_rights(aws, lambda _, path: "list-type" in path) as box.env["AWS_ENDPOINT_URL"]:
        assert not box.module(backend_config=config, workspace="prod", check=True)["changed"]
        assert box.module(backend_config=config, workspace="prod", state="absent")["changed"]


@pytest.mark.parametrize("tool", ["terraform", "tofu"])
def test_a_project_moves_every_workspace_closes_the_old_ones_and_can_move_back(tmp_path, tool, aws):
    box = Sandbox(tmp_path / tool, tool)
    box.env["CLOUD"] = str(box.root / "cloud")
    config = s3(box, aws)["config"]
    box.main(S3_BACKEND + COUNTED)

    def run(key, workspace="default", **options):
        return box.module(backend_config=config | {"key": key}, workspace=workspace, **options)

    run("old")
    run("old", "prod")
    for _ in range(2):
        assert "no state to move" in run("new", init_migrate_state=True, data_dir="new-agent", ok=False)["msg"]
    assert run("new", init_migrate_state=True)["changed"] and not run("new", "prod")["changed"]
    assert "update the checkout" in run("old", "prod", data_dir="older", ok=False)["msg"]
    assert run("old", init_migrate_state=True)["changed"] and not run("old", "prod")["changed"] and made(box) == 2
