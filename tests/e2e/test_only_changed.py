"""only_changed skips on evidence, and misses nothing. What a survey finds is in module/internal/tfconfig."""

import re
import shutil

import pytest
from support.jenkins import adopter
from support.mutations import Mutant
from support.projects import DOWNSTREAM, ONE, TWO, UPSTREAM
from support.sandbox import statuses
from support.tools import tfgate_binary

MUTATIONS = 4


def notes(result):
    return {name: stack["msg"] for name, stack in result["stacks"].items()}


def new_agent(box):
    shutil.rmtree(box.root / ".tfgate/work")


def test_whatever_is_edited_a_full_plan_finds_nothing_left(box, seed, record_property):
    mutant, needless, skipped = Mutant(box, seed), 0, 0
    box.stacks(only_changed=seed % 2 == 0)
    for _ in range(MUTATIONS):
        edit = mutant.mutate()
        if mutant.random.random() < 0.3 or "retarget" in edit:
            new_agent(box)
        result = box.stacks(only_changed=True)
        assert set(statuses(box.stacks(check=True)).values()) == {"unchanged"}, (edit, notes(result))
        needless += list(statuses(result).values()).count("unchanged")
        skipped += list(statuses(result).values()).count("skipped")
    assert set(statuses(box.stacks(check=True, only_changed=True)).values()) == {"skipped"}
    record_property("needless", needless)
    record_property("skipped", skipped)


def two_stacks(box, **top):
    box.write("up/main.tf", UPSTREAM + 'module "vpc" { source = "../modules/vpc" }')
    box.write("modules/vpc/main.tf", ONE)
    box.write("down/main.tf", DOWNSTREAM + 'variable "password" {\n sensitive = true\n default = ""\n}')
    down = {"path": "down", "inputs": {"upstream": "up.outputs.id"}, "variables": {"password": "HUSH-password"}}
    box.deploy({"up": {"path": "up"}, "down": down}, **top)


def test_a_skipped_stack_costs_nothing_and_each_row_says_why(box):
    two_stacks(box)
    commands = box.count_processes()
    applied = box.stacks()
    new_agent(box)
    commands()
    result = box.stacks(only_changed=True)
    assert commands() == [] and not list(box.root.glob(".tfgate/work/d/*")) and not result["changed"]
    assert re.search(r"up +skipped .* skipped: nothing changed since \d\d:\d\d", result["summary"])
    assert result["stacks"]["down"]["outputs"] == applied["stacks"]["down"]["outputs"]

    box.write("down/more.tf", 'resource "terraform_data" "more" {}')
    result = box.stacks(only_changed=True, check=True)
    assert statuses(result) == {"up": "skipped", "down": "ready"}
    assert notes(result)["down"] == "planned: down/more.tf is new" and result["stacks"]["down"]["plan"]["change"] == 0
    box.write("modules/vpc/main.tf", TWO)
    assert notes(box.stacks(only_changed=True))["up"] == "planned: modules/vpc/main.tf changed"
    assert "HUSH" not in (box.root / ".tfgate/state/d.ledger.json").read_text()

    for options, reason in (
        ({"max_skip_age": "1ms"}, "older than"),
        ({"fail_on_changes": True}, "a drift run"),
        ({"state": "absent"}, "a destroy"),
    ):
        assert reason in notes(box.stacks(only_changed=True, check=True, **options))["up"]
    assert "skipped" not in statuses(box.stacks(check=True)).values()


REMOTE_STATE = 'data "terraform_remote_state" "s" {\n backend = "local"\n config = { path = "../other.tfstate" }\n}'
UNKNOWN_PATH = 'output "o" { value = file("../data/${terraform_data.a.output}.txt") }'


@pytest.mark.parametrize(
    ("text", "reason", "remedy"),
    [
        (REMOTE_STATE, "it reads a data source", {"skip_with_data_sources": True}),
        (UNKNOWN_PATH, "a path in data that cannot be worked out", {"watch": ["data/*"]}),
        (
            'resource "null_resource" "n" {}',
            "hashicorp/null is not pinned",
            {"providers": {"null": {"version": "3.3.0"}}},
        ),
    ],
    ids=["data source", "path", "provider"],
)
def test_a_doubt_is_planned_until_the_file_answers_it(box, text, reason, remedy):
    box.write("s/main.tf", ONE + text)
    box.write("data/first.txt", "x")
    box.write("other.tfstate", '{"version": 4, "terraform_version": "1.5.0", "outputs": {}}')
    box.write("elsewhere/other.txt", "x")
    box.deploy({"s": {"path": "s", "watch": ["elsewhere/*"]}})
    box.stacks()
    assert reason in notes(box.stacks(only_changed=True))["s"]
    box.deploy({"s": {"path": "s"} | remedy})
    box.stacks()
    assert statuses(box.stacks(only_changed=True)) == {"s": "skipped"}


def test_a_module_from_git_counts_with_all_that_it_does_and_only_at_a_commit(box):
    box.write("module/main.tf", 'variable "path" {}\noutput "text" { value = file(var.path) }')
    commit = box.commit(box.root / "module")
    box.write("read.txt", "1")
    box.deploy({"s": {"path": "s"}})
    for ref, note in (("main", "module m is not pinned"), (commit, "nothing changed")):
        call = f'module "m" {{\n source = "git::file://{box.root}/module?ref={ref}"\n path = "../read.txt"\n}}'
        box.write("s/main.tf", call + '\noutput "o" { value = module.m.text }')
        box.stacks()
        new_agent(box)
        assert note in notes(box.stacks(only_changed=True))["s"]
    box.write("read.txt", "2")
    assert notes(box.stacks(only_changed=True))["s"] == "planned: read.txt changed"


def test_an_edit_during_the_run_or_a_failure_leaves_no_record(box):
    box.write("s/main.tf", 'resource "terraform_data" "a" { input = file("../read.txt") }')
    box.write("read.txt", "1")
    box.deploy({"s": {"path": "s"}})
    box.stacks()
    edit = f'{box.binary} "$@"; code=$?; [ "$1" = plan ] && echo 2 >{box.root}/read.txt; exit $code'
    box.stacks(binary_path=box.script("bin/terraform", edit))
    assert statuses(box.stacks(only_changed=True)) == {"s": "applied"}
    box.write("s/fails.tf", 'resource "terraform_data" "b" {\n provisioner "local-exec" { command = "false" }\n}')
    for _ in range(2):
        assert statuses(box.stacks(only_changed=True, ok=False)) == {"s": "failed"}


def test_a_new_checkout_skips_by_the_ledger_on_s3_until_a_state_moves(both, aws):
    both.env |= aws.env
    config = aws.backend(aws.bucket())
    del config["key"]
    two_stacks(both, defaults={"backend": {"type": "s3", "config": config}})
    both.stacks()
    both.stacks()
    shutil.copytree(both.root, both.root / "new", ignore=shutil.ignore_patterns(".tfgate", "new", "tmp"))
    elsewhere = {"src": str(both.root / "new/deployment.yml"), "only_changed": True}
    both.env["AWS_SECRET_ACCESS_KEY"] = "another-credential"
    assert set(statuses(both.stacks(**elsewhere)).values()) == {"skipped"}
    both.command("exec", "down", "--", "taint", "terraform_data.b")
    result = both.stacks(**elsewhere)
    assert statuses(result) == {"up": "skipped", "down": "applied"} and "state has moved" in notes(result)["down"]


def test_rounds_gitops_and_the_command_line(box):
    two_stacks(box)
    for _ in range(3):
        box.stacks(state="planned", plan_dir="plans", only_changed=True)
        box.stacks(plan_dir="plans", only_changed=True)
    box.write("down/more.tf", ONE)
    planned = box.command("plan", "--only-changed", "--out", "plans").stdout
    assert re.search(r"up +skipped", planned)
    assert re.search(r"up +skipped", box.command("apply", *planned.split()[-4:]).stdout)
    shown = box.play("gitops", deployment="deployment.yml", tf_only_changed=True).stdout
    assert re.search(r"up +skipped.*\ndown +skipped", shown)
    shown = box.play("gitops", deployment="deployment.yml", tf_only_changed=True, tf_state="planned").stdout
    assert "a drift run skips nothing" in shown


def test_jenkins_skips_but_not_in_a_drift_build(box):
    box.write("project/s/main.tf", ONE)
    box.deploy({"s": {"path": "s"}}, "project/deployment.yml")
    job = adopter(box, "deployment: 'deployment.yml', vars: [tf_only_changed: true], drift: true")
    job.build(ACTION="apply")
    assert "skipped: nothing changed" in job.build(ACTION="apply").log
    assert "a drift run skips nothing" in job.build().log


def test_more_stacks_than_open_files(box):
    box.write("s/main.tf", ONE)
    box.deploy({f"s{n}": {"path": "s"} for n in range(100)})
    listed = box.run("sh", "-c", f"ulimit -n 64; {tfgate_binary()} lock deployment.yml").stdout
    assert listed == "No lock file has changed\n"
