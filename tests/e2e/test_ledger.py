"""No state is lost track of, on any backend, and on a new agent too."""

import contextlib
import json
import re
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import servers
from support.projects import DOWNSTREAM, ONE, UPSTREAM
from support.sandbox import Sandbox, resource_names, statuses

LEDGER = ".tfgate/state/d.ledger.json"
COUNTED = 'resource "terraform_data" "db" {\n provisioner "local-exec" { command = "echo made >>$CLOUD" }\n}\n'


class Site:
    """A backend, with two ways to give a stack its own place in it."""

    def __init__(self, box, kind, config, key=None, address=None):
        self.box, self.kind, self.config, self.key, self.address = box, kind, config, key, address
        box.env["CLOUD"] = str(box.root / "cloud")

    def at(self, name):
        return {"type": self.kind, "config": self.config | {self.key: self.address(name)}}

    def new_agent(self):
        """Where the backend holds the ledger, a new agent has no state_dir either."""
        shutil.rmtree(self.box.root / (".tfgate" if self.kind in ("s3", "gcs") else ".tfgate/work"))

    def created(self):
        return (self.box.root / "cloud").read_text().count("made")


@pytest.fixture(params=["local", "s3", "pg", "gcs", "http"])
def site(box, request):
    with contextlib.ExitStack() as running:
        if request.param == "local":
            yield Site(box, "local", {}, "path", lambda name: f"states/{name}")
        elif request.param == "s3":
            yield Site(box, "s3", s3_config(box, request.getfixturevalue("aws")), "key", str)
        elif request.param == "pg":
            address = f"postgres://tfgate:HUSH-pg@127.0.0.1:{running.enter_context(servers.postgres())}/postgres"
            yield Site(box, "pg", {"conn_str": address + "?sslmode=disable"}, "schema_name", str)
        elif request.param == "gcs":
            endpoint = running.enter_context(servers.gcs(box.root)) + "/storage/v1/"
            config = {"bucket": "states", "access_token": "HUSH-gcs", "storage_custom_endpoint": endpoint}
            yield Site(box, "gcs", config, "prefix", str)
        else:
            url = running.enter_context(servers.http(servers.HttpStates()))
            yield Site(box, "http", {"username": "u", "password": "HUSH-http"}, "address", lambda name: f"{url}/{name}")


def s3_config(box, aws, bucket=None):
    box.env |= aws.env
    config = {"bucket": bucket or aws.bucket(), "region": "us-east-1", "use_path_style": True}
    return config | {"endpoints": {"s3": aws.url}, "skip_credentials_validation": True}


def test_the_guards_on_a_real_backend(box, site):
    box.write("db/main.tf", COUNTED)
    box.write("web/main.tf", ONE)
    box.deploy({"db": {"path": "db", "backend": site.at("one")}})
    first = box.stacks()
    assert "new state" in first["summary"] and "one" in first["stacks"]["db"]["state_address"]
    assert "warnings" not in first and "HUSH" not in json.dumps(first) + (box.root / LEDGER).read_text()

    site.new_agent()
    box.deploy({"db": {"path": "db", "backend": site.at("two")}})
    assert "init_migrate_state" in box.stacks(ok=False)["msg"]
    box.deploy({"db": {"path": "db", "backend": site.at("two"), "init_migrate_state": True}})
    assert "its state would move" in box.stacks(check=True)["summary"]
    assert box.stacks()["changed"] and not box.stacks()["changed"]

    site.new_agent()
    box.deploy({"data": {"path": "db", "backend": site.at("three")}})
    refused = box.stacks(ok=False)
    assert "set moved_from: db" in refused["msg"] and statuses(refused) == {"data": "failed", "db": "orphaned"}
    box.deploy({"data": {"path": "db", "backend": site.at("three"), "moved_from": "db"}})
    assert statuses(box.stacks()) == {"data": "applied"} and site.created() == 1

    shared = {"path": "web", "backend": site.at("three"), "env": {"UNRELATED": "x"}}
    box.deploy({"data": {"path": "db", "backend": site.at("three")}, "web": shared})
    assert "data and web would share one state" in box.stacks(stacks=["web"], ok=False)["msg"]


@pytest.mark.parametrize("ledger", [True, False])
def test_state_in_state_dir_is_noticed_when_a_backend_is_added(box, aws, ledger):
    box.env["CLOUD"] = str(box.root / "cloud")
    box.write("db/main.tf", COUNTED)
    box.deploy({"db": {"path": "db"}}, ledger=False)
    box.stacks()
    shutil.rmtree(box.root / ".tfgate/work")
    defaults = {"backend": {"type": "s3", "config": s3_config(box, aws)}}
    box.deploy({"db": {"path": "db"}}, defaults=defaults, ledger=ledger)
    assert "init_migrate_state" in box.stacks(ok=False)["msg"]
    box.deploy({"db": {"path": "db", "init_migrate_state": True}}, defaults=defaults, ledger=ledger)
    planned = box.stacks(state="planned", plan_dir="plans")
    assert box.stacks(plan_dir="plans", plan_digest=planned["digest"])["changed"] and not box.stacks()["changed"]
    assert (box.root / "cloud").read_text() == "made\n" and (box.root / LEDGER).exists() == ledger


def test_a_move_from_a_prefix_that_a_new_agent_cannot_know_stops_and_its_advice_works(box, aws):
    box.env["CLOUD"] = str(box.root / "cloud")
    box.write("db/main.tf", COUNTED)
    backend = {"type": "s3", "config": s3_config(box, aws)}

    def run(prefix, ok=True, **settings):
        box.deploy({"db": {"path": "db"} | settings}, defaults={"backend": backend | {"prefix": prefix}})
        return box.stacks(ok=ok)

    run("old")
    shutil.rmtree(box.root / ".tfgate")
    for _ in range(2):
        assert "apply once with the old settings" in run("new", ok=False, init_migrate_state=True)["msg"]
    run("old")
    assert "warnings" not in run("new", init_migrate_state=True)
    assert (box.root / "cloud").read_text() == "made\n"


def test_added_environments_take_over_one_state(box):
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}})
    box.stacks()
    (box.root / LEDGER).unlink()
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}, "prod": {}})
    assert "set moved_from: s" in box.stacks(ok=False)["msg"]
    box.deploy({"s": {"path": "s", "moved_from": "s"}}, environments={"dev": {}, "prod": {}})
    assert "are both moved from s" in box.stacks(ok=False)["msg"]
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}, "prod": {"stacks": {"s": {"moved_from": "s"}}}})
    stacks = box.stacks()["stacks"]
    assert {name: stack["plan"]["add"] for name, stack in stacks.items()} == {"dev/s": 1, "prod/s": 0}
    assert statuses(box.stacks()) == {"dev/s": "unchanged", "prod/s": "unchanged"}


def test_an_orphan_protects_what_it_needs_until_it_is_forgotten(box):
    box.write("net/main.tf", UPSTREAM)
    box.write("app/main.tf", DOWNSTREAM)
    box.deploy({"net": {"path": "net"}, "app": {"path": "app", "inputs": {"upstream": "net.outputs.id"}}})
    box.stacks()
    box.deploy({"network": {"path": "net", "moved_from": "net"}})
    result = box.stacks()
    assert statuses(result) == {"network": "applied", "app": "orphaned"} and "list it in forget" in result["summary"]
    box.deploy({"network": {"path": "net"}})
    assert "app still has resources, and it depends on network" in box.stacks(state="absent", ok=False)["msg"]
    box.deploy({"network": {"path": "net"}}, forget=["app"])
    assert statuses(box.stacks(state="absent")) == {"network": "applied"} and resource_names(box.stack_state("app"))


def test_a_state_that_is_gone_is_not_started_anew_in_silence(box):
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}})
    box.stacks()
    shutil.rmtree(box.root / ".tfgate/state/d")
    for state in ("present", "absent"):
        assert "the ledger says that the stack had 1 resources" in box.stacks(state=state, ok=False)["msg"]
    box.deploy({"s": {"path": "s", "init_reconfigure": True}})
    assert "nothing tracks its 1 resources" in box.stacks()["warnings"][0]


@pytest.mark.parametrize(("content", "cause"), [("{", "is damaged"), ('{"version": 9}', "has version 9")])
def test_a_ledger_that_cannot_be_read_is_named_and_kept(box, content, cause):
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}})
    box.stacks()
    ledger = box.write(LEDGER, content)
    (warning,) = box.stacks()["warnings"]
    assert str(ledger) in warning and cause in warning and ledger.read_text() == content
    box.deploy({"s": {"path": "s"}, "new": {"path": "s"}})
    assert statuses(box.stacks(ok=False)) == {"s": "unchanged", "new": "failed"}


def test_the_ledgers_processes_and_runs_that_write_at_once(box, aws):
    bucket, names = aws.bucket(), ["a", "b", "c"]
    # In one folder, applies that run a program would take turns.
    defaults = {"backend": {"type": "s3", "config": s3_config(box, aws, bucket)}, "copy": True}
    waiting = f"touch {box.root}/at-$NAME; until [ $(ls {box.root}/at-* | wc -l) = 3 ]; do sleep 0.05; done"
    box.write(
        "s/main.tf", f'resource "terraform_data" "a" {{\n provisioner "local-exec" {{ command = "{waiting}" }}\n}}'
    )
    environments = {name: {"env": {"NAME": name}} for name in names}
    box.deploy({"s": {"path": "s"}}, environments=environments, defaults=defaults)
    box.stacks(check=True, environments=["a"])
    assert aws.objects(bucket) == {} and not (box.root / LEDGER).exists()

    def on_own_agent(name):
        return box.stacks(environments=[name], work_dir=f"agent-{name}", state_dir=f"agent-{name}/state")

    with ThreadPoolExecutor() as pool:
        assert [result.get("warnings") for result in pool.map(on_own_agent, names)] == [None] * 3
    stored = json.loads(aws.objects(bucket)["d/tfgate.ledger.d/terraform.tfstate"])["outputs"]["tfgate_ledger"]
    assert list(json.loads(stored["value"])["stacks"]) == [f"{name}/s" for name in names]

    commands = box.count_processes()
    for ledger, own in ((True, ["init", "state"]), (False, [])):
        box.deploy({"s": {"path": "s"}}, environments=environments, defaults=defaults, ledger=ledger)
        box.stacks(work_dir=f"new-{ledger}", state_dir=f"new-{ledger}/state")
        assert sorted(commands()) == sorted(["version", *["init", "plan"] * 3, *own])


def test_a_lock_that_a_dead_run_left_on_the_ledger_is_removed(box, aws):
    bucket, key = aws.bucket(), "d/tfgate.ledger.d/terraform.tfstate"
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}}, defaults={"backend": {"type": "s3", "config": s3_config(box, aws, bucket)}})
    aws.s3.put_object(Bucket=bucket, Key=f"{key}.tflock", Body=json.dumps({"ID": "left-behind"}))
    assert "warnings" not in box.stacks() and set(aws.objects(bucket)) == {key, "d/s/terraform.tfstate"}


def test_a_ledger_whose_lock_names_no_holder_is_tried_again(box, aws):
    """Terraform does not wait for such a lock, and sees one whenever the holder lets go at that moment."""
    bucket, key = aws.bucket(), "d/tfgate.ledger.d/terraform.tfstate"
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}}, defaults={"backend": {"type": "s3", "config": s3_config(box, aws, bucket)}})
    aws.s3.put_object(Bucket=bucket, Key=f"{key}.tflock", Body="")
    client = f"import boto3; boto3.client('s3', endpoint_url='{aws.url}')"
    unlock = shlex.join([sys.executable, "-c", f"{client}.delete_object(Bucket='{bucket}', Key='{key}.tflock')"])
    script = f'{box.binary} "$@"; code=$?\nif [ "$2" = push ]; then {unlock}; fi\nexit $code'
    assert box.stacks(binary_path=box.script("bin/terraform", script)).get("warnings") is None
    assert key in aws.objects(bucket)


def test_a_dry_run_leaves_the_data_folder_pointing_where_it_did(both):
    both.main(ONE + 'terraform {\n backend "local" {}\n}')
    for path in ("typo", "A"):
        both.module(backend_config={"path": path}, check=True)
    both.module(backend_config={"path": "A"})
    assert both.module(backend_config={"path": "B"}, init_reconfigure=True, check=True)["plan"]["add"] == 1
    assert both.module(backend_config={"path": "B"}, init_migrate_state=True)["plan"]["add"] == 0


ENCRYPTED_STATE = """
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "a passphrase that is long enough"
      iterations = 200000
    }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.method }
    plan { method = method.aes_gcm.method }
  }
}
"""


def paste_the_advice(box, message):
    box.run("sh", "-c", re.search("run `(.*?)`", message.rpartition("The newest state")[2])[1])


@pytest.mark.parametrize(("tool", "more"), [("terraform", ""), ("tofu", ENCRYPTED_STATE)], ids=["plain", "encrypted"])
def test_the_advice_for_a_stranded_state_works_when_pasted(tmp_path, tool, more):
    box, states = Sandbox(tmp_path / "a folder", tool), servers.HttpStates()
    box.env["CLOUD"] = str(tmp_path / "cloud")
    box.write("db/main.tf", COUNTED + more)
    with servers.http(states) as url:
        backend = {"type": "http", "config": {"retry_max": 0}}
        box.deploy({"db": {"path": "db", "backend": backend, "env": {"TF_HTTP_ADDRESS": f"{url}/db"}}})
        states.refuse_writes = True
        box.stacks(ok=False)
        states.refuse_writes = False
        assert "could not save its state" in box.stacks(check=True)["warnings"][0]
        paste_the_advice(box, box.stacks(ok=False)["msg"])
        assert not box.stacks()["changed"] and (tmp_path / "cloud").read_text() == "made\n"


def test_the_state_is_kept_when_it_can_be_written_nowhere_in_the_project(box):
    states = servers.HttpStates()
    box.main(ONE + 'terraform {\n  backend "http" { retry_max = 0 }\n}')
    # A folder in its place fails the write, as a full disk does.
    fill = 'provisioner "local-exec" { command = "mkdir errored.tfstate" }'
    box.write("project/fill.tf", f'resource "terraform_data" "fill" {{\n {fill}\n}}')
    with servers.http(states) as url:
        states.refuse_writes = True
        result = box.module(ok=False, backend_config={"address": url})
        kept = (box.project / "errored.tfstate").resolve()
        try:
            assert resource_names(kept.read_text()) == ["a", "fill"] and "lineage" not in json.dumps(result)
            states.refuse_writes = False
            paste_the_advice(box, result["msg"])
            assert not box.module()["changed"]
        finally:
            if kept.is_file():
                kept.unlink()


def test_an_encrypted_bootstrap_moves_into_its_bucket(tmp_path, aws):
    box = Sandbox(tmp_path, "tofu")
    create = "python -c \\\"import boto3; boto3.client('s3').create_bucket(Bucket='sealed')\\\""
    box.write("s/main.tf", ENCRYPTED_STATE + COUNTED.replace("echo made >>$CLOUD", create))
    backend = {"type": "s3", "config": s3_config(box, aws, "sealed")}
    box.deploy({"s": {"path": "s", "bootstrap": True, "backend": backend}})
    assert box.stacks()["changed"] and "encrypted_data" in aws.objects("sealed")["d/s/terraform.tfstate"]
    assert not box.stacks()["changed"]


def test_a_saved_plan_is_applied_with_the_tasks_credentials(both):
    states = servers.HttpStates()

    def server(method, path, headers, body):
        states.refuse_writes = headers.get("Authorization") != "Basic Y2k6d3JpdGVy"  # ci:writer
        return states(method, path, headers, body)

    both.main(ONE + 'terraform {\n  backend "http" { retry_max = 0 }\n}')
    with servers.http(server) as url:
        login = {"address": f"{url}/s", "username": "ci"}
        both.module(state="planned", plan_file="p", backend_config=login | {"password": "reader"}, data_dir="one")
        both.module(plan_file="p", backend_config=login | {"password": "writer"}, data_dir="two")
    assert resource_names(states.states["/s"]) == ["a"]


def test_an_empty_selection_never_destroys(box):
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}}, defaults={"backend": {"prefix": ""}})
    assert 'write prefix: "."' in " ".join(box.stacks()["warnings"])
    for selection in ({"environments": []}, {"stacks": []}, {"stacks": " , "}):
        assert "empty" in box.stacks(ok=False, state="absent", **selection)["msg"]
    assert resource_names(box.stack_state("dev/s")) == ["a"]


def test_a_stub_lets_a_stack_be_destroyed_after_what_it_needs(box):
    box.write("net/main.tf", UPSTREAM)
    box.write("app/main.tf", DOWNSTREAM)
    app = {"path": "app", "inputs": {"upstream": {"from": "net.outputs.id", "stub": "gone"}}}
    box.deploy({"net": {"path": "net"}, "app": app})
    box.cli("destroy", "-auto-approve", cwd=box.stacks(keep_workdirs=True)["stacks"]["net"]["workdir"])
    assert statuses(box.stacks(state="absent")) == {"net": "unchanged", "app": "applied"}
