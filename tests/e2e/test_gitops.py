"""terracd's job: its manual's examples, sources, commands, recurrence and the provider cache."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from support import gitops, servers
from support.gitops import configure, iterate, repo_source
from support.projects import DOWNSTREAM, ONE, TWO, UPSTREAM
from support.sandbox import resource_names, statuses, wait_for
from support.tools import tfgate_binary

STATE = "state/terraform.tfstate"
RECORD = ".tfgate/state/config.run.json"

# The two examples of terracd's manual. Only the paths and addresses are ours.
TIMEOUTS_AND_REPO = """
timeouts:
  terraform_init: "15m"
  terraform_plan: "15m"
  terraform_apply: "1h"
  terraform_destroy: "1h"
{migration}
sources:
  - repo:
      url: "{url}"
      ref: "main"
      path: "dir1"
      auth:
        ssh_key_path: "{ssh.key}"
        known_hosts_path: "{ssh.known_hosts}"
      gpg_public_keys_paths:
        - {home}/dirhavingkeyrings
        - {home}/armoredkeyringfile.asc
"""
APPLY_EXAMPLE = (
    "terraform_path: {terraform}\ncommand: apply"
    + TIMEOUTS_AND_REPO.replace("{migration}\n", "")
    + """  - dir: "{home}/terracd-test/dir2"
termination_hooks:
  success:
    http_call:
      method: POST
      endpoint: {hooks}/terraform_success
  failure:
    command:
      command: "./email_support.sh"
      args:
        - "--important"
"""
)
MIGRATION = 'backend_migration:\n  current_backend: "backend.tf"\n  next_backend: "{home}/nextbackenddir/backend.tf"'
MIGRATE_EXAMPLE = (
    "terraform_path: {terraform}\ncommand: migrate_backend"
    + TIMEOUTS_AND_REPO.replace("{migration}", MIGRATION)
    + '  - dir: "{home}/currentbackenddir"\n'
)


@pytest.fixture(scope="module")
def signers():
    with gitops.signers() as made:
        yield made


@pytest.fixture
def states():
    states = servers.HttpStates()
    with servers.http(states) as states.url:
        yield states


def backend(kind, **settings):
    lines = "".join(f'    {key} = "{value}"\n' for key, value in settings.items())
    return f'terraform {{\n  backend "{kind}" {{\n{lines}  }}\n}}\n'


def test_the_examples_of_the_manual(box, ssh, signers, states):
    box.write("repo/dir1/main.tf", ONE)
    signers.commit(box, box.root / "repo", "trusted")
    box.write("dirhavingkeyrings/other.asc", signers.public_key("stranger"))
    box.write("armoredkeyringfile.asc", signers.public_key("trusted"))
    for folder in ("terracd-test/dir2", "currentbackenddir"):
        box.write(f"{folder}/backend.tf", backend("local", path=box.root / "old.tfstate"))
    box.write("nextbackenddir/backend.tf", backend("http", address=f"{states.url}/next"))
    box.script("email_support.sh", 'echo "$@" >>mail')
    url = repo_source(ssh, box.root / "repo")["repo"]["url"]
    places = {"terraform": box.binary, "url": url, "ssh": ssh, "home": box.root, "hooks": states.url}

    box.write("config.yml", APPLY_EXAMPLE.format(**places))
    assert box.play("gitops").changed == 1
    assert box.resources("old.tfstate") == ["a"]
    assert states.requests == [("POST", "/terraform_success")]

    box.write("migrate.yml", MIGRATE_EXAMPLE.format(**places))
    box.env["TERRACD_CONFIG_FILE"] = "migrate.yml"
    assert box.play("gitops").changed == 1
    assert resource_names(states.states["/next"]) == box.resources("old.tfstate.moved") == ["a"]

    box.commit(box.root / "repo")
    assert "is not signed" in box.play("gitops", deployment="config.yml", ok=False).text
    assert (box.root / "mail").read_text() == "--important\n"


def test_an_untrusted_source_stops_the_run_before_terraform(box, ssh, signers):
    commands, repo = box.count_processes(), box.root / "repo"
    box.write("repo/main.tf", ONE)
    source = repo_source(ssh, repo, gpg_public_keys_paths=[str(box.write("keys.asc", signers.public_key("trusted")))])
    configure(box, sources=[source])

    signers.commit(box, repo, "trusted")
    box.commit(repo)
    assert "is not signed" in iterate(box, ok=False)["msg"]
    signers.commit(box, repo, "stranger")
    assert "its signer is in none of the keyrings" in iterate(box, ok=False)["msg"]
    signers.commit(box, repo, "trusted")
    known = ssh.known_hosts.read_text()
    for wrong in ("", f"[127.0.0.1]:{ssh.port} {servers.ssh_key(box.root / 'other')}"):
        ssh.known_hosts.write_text(wrong)
        assert "Host key verification failed" in iterate(box, ok=False)["msg"]
    assert commands() == []

    ssh.known_hosts.write_text(known)
    assert iterate(box)["changed"]


def test_the_generated_http_backend_encodes_its_query_strings(both, states):
    query = {"state": ["a b&c", "${d}"], "token": ["MARKED/token"]}
    source = {"filename": "backend.tf", "update_method": "PUT", "lock_method": "POST", "unlock_method": "DELETE"}
    for key in ("address", "lock_address", "unlock_address"):
        source[key] = {"base": f"{states.url}/{key}", "query_string": query}
    configure(both, sources=[{"backend_http": source}, {"dir": "project"}])
    assert iterate(both)["changed"] and not iterate(both)["changed"]
    encoded = "?state=a+b%26c&state=%24%7Bd%7D&token=MARKED%2Ftoken"
    for method, name in (("GET", "address"), ("POST", "lock_address"), ("DELETE", "unlock_address")):
        assert (method, f"/{name}{encoded}") in states.requests
    assert resource_names(states.states["/address"]) == ["a"] and "PUT" in dict(states.requests)

    source["address"]["base"] = f"http://127.0.0.1:{servers.free_port()}/gone"
    both.env["TF_HTTP_RETRY_MAX"] = "0"
    configure(both, sources=[{"backend_http": source}, {"dir": "project"}])
    assert "MARKED" not in json.dumps(iterate(both, ok=False))


def test_plan_apply_and_destroy(both):
    configure(both, command="plan", working_directory="work", sources=[{"dir": str(both.project)}])
    assert iterate(both)["outcome"] == {"result": "success", "pending_changes": 1}
    assert both.resources(f"work/{STATE}") == []
    assert iterate(both, state="present")["outcome"] == {"result": "success", "pending_changes": 0}
    assert both.resources(f"work/{STATE}") == ["a"]
    configure(both, command="destroy", working_directory="work", sources=[{"dir": str(both.project)}])
    assert iterate(both, check=True)["changed"] and both.resources(f"work/{STATE}") == ["a"]
    assert iterate(both)["changed"] and both.resources(f"work/{STATE}") == []


def test_rule_files_guard_a_deployment_and_the_single_module(box):
    rule = {"resource_address": "module.m.terraform_data.a", "operations": ["delete"]}
    box.write("project/m/main.tf", UPSTREAM)
    box.write("project/m/keep.terracd-fo.yml", {"forbidden_operations": [rule]})
    box.main('module "m" { source = "./m" }')
    configure(box)
    iterate(box)
    box.module(state_file=str(box.root / "single.tfstate"))
    box.main('module "m" {\n  source = "./m"\n  generation = 2\n}')
    refused = iterate(box, ok=False)
    assert rule["resource_address"] in refused["msg"]
    assert refused["outcome"] == {"result": "failure", "pending_changes": 1}
    assert rule["resource_address"] in box.refusal(state_file=str(box.root / "single.tfstate"))


def test_a_timeout_stops_its_phase(box):
    box.main(ONE + 'resource "terraform_data" "slow" {\n  provisioner "local-exec" { command = "sleep 200" }\n}')
    configure(box, timeouts={"terraform_apply": "2s"})
    assert "the apply timeout of 2s ran out" in iterate(box, ok=False)["msg"]
    assert not (box.root / RECORD).exists()


def test_a_migration_that_fails_leaves_the_old_state_whole(both, states):
    both.write("project/backend.tf", backend("http", address=f"{states.url}/old"))
    both.write("next/backend.tf", backend("http", address=f"{states.url}/new"))
    configure(both)
    iterate(both)
    old = dict(states.states)
    migration = {"current_backend": "backend.tf", "next_backend": "next/backend.tf"}
    configure(both, command="migrate_backend", backend_migration=migration, recurrence={"min_interval": "1ns"})

    assert statuses(iterate(both, check=True)) == {"main": "ready"}
    states.refuse_writes = True
    assert "the state is safe in" in iterate(both, ok=False)["msg"]
    states.refuse_writes = False
    states.states["/new"] = old["/old"].replace(b'"lineage": "', b'"lineage": "another').replace(b"first", b"other")
    assert "already has state" in iterate(both, ok=False)["msg"]
    del states.states["/new"]
    assert states.states == old

    assert statuses(iterate(both)) == {"main": "applied"}
    assert b"tfgate_moved_to" in states.states["/old"] and resource_names(states.states["/new"]) == ["a"]
    assert iterate(both)["outcome"]["result"] == "skip"


def test_wait_leaves_a_folder_for_plain_terraform_and_keeps_other_runs_out(box):
    configure(box, command="wait", timeouts={"wait": "5m"})
    progress = box.write("progress", "")
    options = {"src": str(box.root / "config.yml"), "_tfgate_progress_file": str(progress)}
    command = [tfgate_binary(), box.arguments_file("terraform_gitops", options)]
    with subprocess.Popen(command, env=box.env, stdout=subprocess.DEVNULL) as waiting:
        try:
            folder = Path(wait_for(lambda: progress.read_text().partition(" works in ")[2].strip(), "the folder"))
            box.cli("import", "terraform_data.a", "known-id", cwd=folder)
            assert "another run holds" in iterate(box, state="present")["summary"]
        finally:
            waiting.terminate()
    assert "known-id" in (box.root / STATE).read_text()
    wait_for(lambda: not (folder / "main.tf").exists(), "the folder to be cleaned")
    configure(box, command="wait", timeouts={"wait": "10ms"})
    wait_for(lambda: iterate(box)["outcome"]["result"] == "success", "a wait to end by itself")


def test_recurrence(box):
    repo, commands = box.root / "repo", box.count_processes()
    box.write("repo/main.tf", ONE)
    box.commit(repo)

    def result(git_triggers=True, **options):
        recurrence = {"min_interval": "1h", "git_triggers": git_triggers}
        source = {"repo": {"url": str(repo), "ref": "main"}}
        configure(box, sources=[source], recurrence=recurrence, state_store={"fs": {"enabled": True}})
        return iterate(box, ok=None, **options)["outcome"]["result"]

    assert result(check=True) == "success" and not (box.root / RECORD).exists()
    assert result() == "success" and commands()
    assert result() == "skip" and commands() == []
    assert "a real run would be skipped" in iterate(box, check=True)["warnings"][0]

    box.write("repo/main.tf", TWO + 'output "broken" { value = file("missing") }')
    box.commit(repo)
    assert result(git_triggers=False) == "skip"
    assert [result(), result()] == ["failure", "failure"]
    box.write("repo/main.tf", TWO)
    box.commit(repo)
    assert [result(), result(), result(state="planned")] == ["success", "skip", "success"]

    for content, cause in (("{", "is damaged"), ('{"version": 2}', "has version 2")):
        box.write(RECORD, content)
        assert cause in iterate(box, ok=False)["msg"]


def test_the_provider_cache_is_dropped_when_the_versions_file_changes(box):
    versions = 'terraform {\n  required_providers {\n    null = { source = "hashicorp/null", version = "%s" }\n  }\n}'
    box.main('resource "null_resource" "a" {}')
    box.write("project/versions.tf", versions % "~> 3.0")
    configure(box, cache={"versions_file": "versions.tf"})

    def cached():
        return list(box.root.glob(".tfgate/work/config/main/providers/*/*/hashicorp/null"))

    iterate(box)
    (before,) = cached()
    iterate(box)
    assert cached() == [before]
    box.write("project/versions.tf", versions % ">= 3.1")
    assert not iterate(box)["changed"]
    assert len(cached()) == 1 and not before.exists()


def test_our_own_file_keeps_a_record_for_each_selection(box):
    box.write("up/main.tf", UPSTREAM)
    box.write("down/main.tf", DOWNSTREAM)
    stacks = {"up": {"path": "up"}, "down": {"path": "down", "inputs": {"upstream": "up.outputs.id"}}}
    settings = {"recurrence": {"min_interval": "1h"}, "random_jitter": "10ms"}
    box.write("d.yml", {"name": "d", "environments": {"dev": {}, "prod": {}}, "stacks": stacks, "gitops": settings})
    runs = [box.play("gitops", deployment="d.yml", tf_environments=name) for name in ("dev", "prod", "dev")]
    assert [run.changed for run in runs] == [1, 1, 0] and "Result: skip" in runs[2].stdout
    assert resource_names(box.stack_state("prod/down")) == ["b"]


def test_a_converted_file_finds_the_same_state(box):
    configure(box, command="apply", timeouts={"terraform_init": "1m"})
    iterate(box)
    converted = box.run(tfgate_binary(), "convert", "config.yml").stdout
    assert yaml.safe_load(converted)["gitops"] == {"command": "apply", "fail_with_hooks": True}
    assert not iterate(box, src=str(box.write("converted.yml", converted)))["changed"]
    assert "playbooks/gitops.yml uses them" in box.stacks(src="config.yml")["warnings"][0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("comand: plan", 'unknown key "comand"'),
        ("command: migrate_backend", 'needs "backend_migration"'),
        ("random_jitter: 5", "must be a duration"),
        ("termination_hooks: {success: {http_call: {method: GET, endpoint: 'ftp://x'}}}", "an http or https address"),
        ("state_store: {etcd: {prefix: x}}", 'needs "endpoints"'),
        ("metrics: {job_name: x}", 'needs "pushgateway"'),
    ],
)
def test_a_bad_setting_is_named_with_its_place(box, line, cause):
    box.write("config.yml", f"sources: [{{dir: project}}]\n{line}\n")
    message = iterate(box, ok=False)["msg"]
    assert cause in message and "config.yml:" in message
