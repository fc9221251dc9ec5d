"""Order, rounds and destroy."""

import json
import re
import shutil

import pytest
from support.interrupts import SLOW_PROJECT, Interruption
from support.jenkins import Job
from support.projects import DOWNSTREAM, UPSTREAM
from support.sandbox import resource_names, statuses
from support.tools import REPO


def chain(box, environments=None, **variables):
    """up feeds down, which feeds last. other stands alone."""
    box.write("up/main.tf", UPSTREAM)
    box.write("down/main.tf", DOWNSTREAM)
    stacks = {
        "last": {"path": "down", "inputs": {"upstream": {"from": "down.outputs.seen", "stub": "own-stub"}}},
        "down": {"path": "down", "inputs": {"upstream": "up.outputs.ids.0"}},
        "up": {"path": "up", "variables": variables, "scope": "global"},
        "other": {"path": "up"},
    }
    box.write("deployment.yml", {"name": "d", "environments": environments, "stacks": stacks})


def output(box, stack, name):
    return json.loads(box.stack_state(stack))["outputs"][name]["value"]


def test_rounds_never_leave_an_old_value_or_a_stub(both):
    chain(both)
    dry = both.stacks(check=True)
    assert statuses(dry) == {"up": "ready", "other": "ready", "down": "deferred", "last": "deferred"}
    assert "own-stub" in dry["stacks"]["last"]["plan"]["text"] and "preview" in dry["diff"]["prepared"]
    assert both.stack_state("up") == ""

    def rounds():
        while (planned := both.stacks(state="planned", plan_dir="plans"))["changed"]:
            saved = {path.stem for path in both.root.glob("plans/*.tfplan")}
            applied = both.stacks(plan_dir="plans", plan_digest=planned["digest"])
            assert saved == {name for name, status in statuses(applied).items() if status == "applied"}
            assert applied["deferred"] == planned["deferred"]
            assert ("another round" in applied["summary"]) == bool(planned["deferred"])
            assert [path.name for path in both.root.glob("plans/*")] == [".gitignore"]
            assert "an apply removes them" in both.stacks(ok=False, plan_dir="plans")["msg"]
            assert not any(
                stub in both.stack_state(s) for stub in ("own-stub", "known after") for s in applied["stacks"]
            )
            yield saved

    assert list(rounds()) == [{"up", "other"}, {"down"}, {"last"}]
    first = output(both, "up", "id")
    chain(both, generation=2)
    assert list(rounds()) == [{"up"}, {"down"}, {"last"}]
    assert output(both, "last", "seen") == output(both, "up", "id") != first
    chain(both, generation=2, note="no output changes")
    assert both.stacks(check=True)["deferred"] == []


def test_unattended_selection_and_destroy(both):
    chain(both, {"dev": None, "prod": {}})
    assert "apply that stack first" in both.stacks(ok=False, stacks=["dev/down"])["msg"]
    assert set(statuses(both.stacks(environments=["dev"]))) == {"up", "dev/down", "dev/last", "dev/other"}
    chain(both, {"dev": None, "prod": {}}, generation=2)
    assert "dev/down is not selected" in both.stacks(stacks=["up"], check=True)["warnings"][0]
    assert both.stacks()["changed"] and not both.stacks()["changed"]
    assert output(both, "dev/last", "seen") == output(both, "prod/last", "seen") == output(both, "up", "id")

    refusal = both.stacks(ok=False, state="absent", stacks=["dev/down", "dev/other"])
    assert "dev/last: still has resources, and it depends on dev/down" in refusal["msg"] and not refusal["changed"]
    gone = both.stacks(state="absent", environments=["dev"])
    assert statuses(gone) == dict.fromkeys(["dev/down", "dev/last", "dev/other"], "applied")
    assert resource_names(both.stack_state("up")) and resource_names(both.stack_state("prod/last"))

    planned = both.stacks(state="planned", destroy=True, plan_dir="plans")
    assert "state: absent" in both.stacks(ok=False, plan_dir="plans")["msg"]
    both.stacks(state="absent", plan_dir="plans", plan_digest=planned["digest"])
    assert not any(resource_names(both.stack_state(stack)) for stack in planned["stacks"])
    assert not both.stacks(state="absent", environments=["dev", "prod"])["changed"]


def test_a_round_is_verified_whole_before_anything_is_applied(box):
    chain(box)
    box.stacks()
    box.write("down/more.tf", 'resource "terraform_data" "more" {}')
    box.write("up/more.tf", 'resource "terraform_data" "more" {}')
    digest = box.stacks(state="planned", plan_dir="plans")["digest"]

    def refusal(**options):
        result = box.stacks(ok=False, **{"plan_dir": "plans", "plan_digest": digest} | options)
        assert not result["changed"] and "more" not in resource_names(box.stack_state("other"))
        return result["msg"]

    assert "not the approved round" in refusal(plan_digest="0" * 64)
    assert "same selection" in refusal(stacks=["other"])
    for name in ("last.tfplan", "last.files.zip"):
        file = box.root / "plans" / name
        content = file.read_bytes()
        file.write_bytes(content + b" ")
        assert "approved" in refusal()
        file.write_bytes(content)
    assert set(statuses(box.stacks(check=True, plan_dir="plans")).values()) == {"ready"}
    chain(box, generation=2)
    box.stacks(stacks=["up"])
    chain(box)
    assert "up.tfplan is stale" in refusal()

    digest = box.stacks(state="planned", plan_dir="plans", stacks=["down"])["digest"]
    chain(box, generation=3)
    box.stacks(stacks=["up"])
    assert "has changed since the plan" in refusal(stacks=["down"])


def test_a_failure_blocks_only_its_dependents(box):
    chain(box)
    box.write("down/broken.tf", 'resource "terraform_data" "x" { input = var.nothing }')
    dry = box.stacks(check=True, ok=False)
    assert statuses(dry)["down"] == "failed" and "Reference to undeclared input variable" in dry["msg"]
    result = box.stacks(ok=False)
    assert statuses(result) == {"up": "applied", "other": "applied", "down": "failed", "last": "blocked"}
    assert result["changed"] and "these stacks were applied: up, other" in result["msg"]

    (box.root / ".tfgate/state/d/up/terraform.tfstate").write_text("damaged")
    assert statuses(box.stacks(ok=False, check=True, stacks=["down"])) == {"down": "blocked"}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("known.host", "deferred"),
        ("known.hots", "failed"),
        ("known.host.more", "failed"),
        ("partly.id", "deferred"),
        ("partly.di", "failed"),
        ("partly.unknown.anything", "deferred"),
        ("partly.list.3", "deferred"),
    ],
)
def test_a_dry_run_finds_a_path_that_leads_nowhere(box, path, status):
    box.write("up/main.tf", """
        resource "terraform_data" "a" { input = timestamp() }
        output "known" { value = { host = "db" } }
        output "partly" {
          value = {
            id      = terraform_data.a.id
            unknown = jsondecode(terraform_data.a.id)
            list    = split("-", terraform_data.a.id)
          }
        }""")  # fmt: skip
    box.write("down/main.tf", DOWNSTREAM)
    stacks = {"up": {"path": "up"}, "down": {"path": "down", "inputs": {"upstream": f"up.outputs.{path}"}}}
    box.write("deployment.yml", {"name": "d", "stacks": stacks})
    result = box.stacks(check=True, ok=status != "failed")
    assert statuses(result)["down"] == status and ("has no part" in result["summary"]) == (status == "failed")


def test_the_playbook_refuses_a_slip_and_shows_the_table_after_a_failure(box, ansible):
    chain(box, note="{{ tf_note | default('') }}")

    def refusal(**variables):
        return box.play("stacks", ansible=ansible, ok=False, deployment="deployment.yml", **variables).text

    box.stacks(state="planned", plan_dir="plans")
    assert "set tf_state=planned to plan" in refusal(tf_plan_dir="plans")
    assert "no variable tf_stack; did you mean tf_stacks?" in refusal(tf_stack="up")
    assert box.stack_state("up") == ""
    box.write("down/broken.tf", 'resource "terraform_data" "x" { input = var.nothing }')
    box.env["TF_CLI_CONFIG_FILE"] = str(box.root / "missing")
    assert re.search(r"^down +failed .*Error: Reference to undeclared", refusal(tf_note="used"), re.MULTILINE)


def test_max_parallel_and_order(box):
    log = box.root / "order"
    step = f"echo + $NAME >>{log}; until [ $(grep -c + {log}) -ge 2 ]; do sleep 0.1; done; echo - $NAME >>{log}"
    box.write("s/main.tf", f"""
        resource "terraform_data" "a" {{
          provisioner "local-exec" {{ command = "{step}" }}
          provisioner "local-exec" {{
            when    = destroy
            command = "echo x $NAME >>{log}"
          }}
        }}""")  # fmt: skip
    stacks = {name: {"path": "s", "copy": True, "env": {"NAME": name}} for name in "abcde"}
    stacks["a"]["after"] = ["e"]
    box.write("deployment.yml", {"name": "d", "stacks": stacks})
    box.stacks(max_parallel=2)
    box.stacks(state="absent")
    events = log.read_text().splitlines()
    running = [sum({"+": 1, "-": -1, "x": 0}[event[0]] for event in events[:end]) for end in range(len(events))]
    assert max(running) == 2 and events.index("- e") < events.index("+ a") and events.index("x a") < events.index("x e")


def test_the_example_with_a_secret_passed_between_stacks(box, ansible):
    shop = shutil.copytree(REPO / "terraform_scripts/shop", box.root / "shop", ignore=shutil.ignore_patterns(".*"))
    registry = shop / "stacks/registry/main.tf"
    box.write("shop/stacks/registry/secret_override.tf", 'output "address" { sensitive = true }')
    box.write("shop/stacks/app/secret_override.tf", 'variable "registry" { sensitive = true }')
    registry.write_text(registry.read_text().replace('"registry.example.com"', 'sensitive("HUSH.example.com")'))
    box.commit(shop)
    dry = box.play("stacks", "--check", "--diff", ansible=ansible, deployment="shop/deployment.yml")
    run = box.play("stacks", "--diff", ansible=ansible, deployment="shop/deployment.yml", release="v2")
    assert "dev/app       deferred" in dry.stdout and "[prod/app] module.server[1]" in run.stderr
    assert "HUSH" not in dry.text + run.text and "WARNING" not in run.text
    assert "HUSH.example.com/shop:v2" in (shop / ".tfgate/state/shop/dev/app/terraform.tfstate").read_text()
    assert box.run("git", "status", "--porcelain", cwd=shop).stdout == ""
    assert not [p for p in (shop / ".tfgate/work").rglob("*") if p.is_file() and b"HUSH" in p.read_bytes()]


@pytest.mark.parametrize("event", Interruption.EVENTS)
def test_an_interrupt_with_several_stacks_in_flight(box, request, event, attempt):
    interruption = Interruption(box, event)
    box.write("slow/main.tf", SLOW_PROJECT)
    box.write("too/main.tf", SLOW_PROJECT)
    stacks = {"a": {"path": "slow"}, "b": {"path": "too"}, "later": {"path": "slow", "after": "a"}}

    def task_with(timeouts):
        source = box.deploy(stacks, defaults={"variables": {"secret": "MARKED-secret"}, "timeouts": timeouts})
        return {"tfgate.terraform.terraform_stacks": {"src": str(source), "binary_path": box.binary}}

    task_with({})
    box.stacks(check=True)
    interruption.run(task_with, request.getfixturevalue("ssh") if event == "ssh_drop" else None, running=2)
    assert [path.name for folder in ("slow", "too") for path in (box.root / folder).iterdir()] == ["main.tf"] * 2
    task_with({})
    assert ["first" in resource_names(box.stack_state(name)) for name in stacks] == [True, True, False]
    assert box.stacks()["changed"] and not box.stacks()["changed"]


def test_jenkins_asks_again_for_each_round(box):
    repository = box.clone()
    (repository / "Jenkinsfile").write_text(
        "library identifier: 'tfgate@local', retriever: legacySCM(scm: scm, libraryPath: 'jenkins')\n"
        "tfgatePipeline(deployment: 'terraform_scripts/shop/deployment.yml')\n"
    )
    box.env["ANSIBLE_COLLECTIONS_PATH"] = str(REPO / "collections")
    build = Job(box, repository).build(ACTION="apply")
    assert [question["message"].partition(" It starts")[0] for question in build.inputs] == [
        "Apply: 5 to add, 0 to change, 0 to destroy? 2 more stacks follow, with an approval of their own.",
        "Apply: 3 to add, 0 to change, 0 to destroy?",
    ]
    assert build.stages[-1] == "Apply (round 2)" and box.resources("state/shop/prod/app/terraform.tfstate")
