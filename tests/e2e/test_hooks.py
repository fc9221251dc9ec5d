"""A stack's hooks: when they run, what they get, and what an approval holds them to."""

import json
import shutil
import signal
import subprocess

import pytest
from support.projects import DOWNSTREAM, ONE, UPSTREAM
from support.sandbox import resource_names, statuses, wait_for
from support.tools import tfgate_binary

ROUND = {"state": "planned", "plan_dir": "plans"}
MOMENTS = ["before_plan", "after_plan", "before_apply", "after_apply", "on_failure"]


def logged(box, main=ONE, **more):
    """Deploys a stack s whose every hook logs its name, and a follower. Returns a function that takes the log."""
    log = box.temp / "hooks.log"
    hooks = {moment: [f'echo {moment} >>"$LOG"', *more.get(moment, [])] for moment in MOMENTS}
    box.write("s/main.tf", main)
    box.write("next/main.tf", ONE)
    box.deploy({"s": {"path": "s", "hooks": hooks, "env": {"LOG": str(log)}}, "next": {"path": "next", "after": "s"}})

    def take():
        lines = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    return take


def test_each_runs_at_its_moment(box):
    ran = logged(box)
    box.stacks(check=True)
    assert ran() == MOMENTS[:2]
    planned = box.stacks(**ROUND)
    assert ran() == MOMENTS[:2]
    box.approve(planned, check=True)
    assert ran() == []
    box.approve(planned)
    assert ran() == MOMENTS[2:4]
    box.stacks(only_changed=True)
    assert ran() == MOMENTS[:2]
    box.stacks(state="absent")
    assert ran() == MOMENTS[:4]


@pytest.mark.parametrize("moment", MOMENTS[:4])
def test_a_failure_stops_the_stack_and_its_followers_and_the_next_run_makes_up_for_it(box, moment):
    ran = logged(box, **{moment: [f"test -e {box.temp}/mended || {{ echo not yet >&2; exit 3; }}"]})
    failed = box.stacks(ok=False)
    assert statuses(failed) == {"s": "failed", "next": "blocked"}
    assert f"the hook {moment}" in failed["msg"] and "exit status 3\nnot yet" in failed["msg"]
    assert ran() == [*MOMENTS[: MOMENTS.index(moment) + 1], "on_failure"]
    assert bool(resource_names(box.stack_state("s"))) == (moment == "after_apply")
    box.write("tmp/mended", "")
    assert statuses(box.stacks()) == {"s": "applied", "next": "applied"} and ran() == MOMENTS[:4]
    assert not box.stacks()["changed"]


def test_values_come_in_the_environment_and_in_files_and_output_is_masked(box):
    box.write(
        "s/main.tf",
        'resource "random_password" "a" { length = 20 }\n'
        'output "key" {\n value = random_password.a.result\n sensitive = true\n}',
    )
    hooks = {
        "before_plan": [
            ["sh", "-c", 'printf "%s|" "$0" "$TFGATE_STACK" "$TFGATE_ENVIRONMENT" "$(ls -A)" >"$OUT/seen"', "a $b; `c`"]
        ],
        "after_plan": ['cp "$TFGATE_PLAN_JSON" "$OUT/plan.json"'],
        "after_apply": ['cp "$TFGATE_OUTPUTS_JSON" "$OUT/outputs.json"', 'cat "$TFGATE_OUTPUTS_JSON"; echo; false'],
    }
    box.deploy({"s": {"path": "s", "hooks": hooks, "env": {"OUT": str(box.temp)}}}, environments={"dev": {}})
    run = box.command("apply", "--auto-approve", ok=False)
    assert (box.temp / "seen").read_text() == "a $b; `c`|dev/s|dev|main.tf|"
    assert json.loads((box.temp / "plan.json").read_text())["resource_changes"][0]["address"] == "random_password.a"
    key = json.loads((box.temp / "outputs.json").read_text())["key"]["value"]
    assert '"value":"(sensitive value)"' in run.stderr and key not in run.text


def test_a_round_keeps_what_before_plan_built_and_holds_the_commands_and_their_scripts(box):
    copy = 'provisioner "local-exec" { command = "cp out/app.bin ../shipped" }'
    box.write("s/main.tf", f'resource "terraform_data" "a" {{\n input = filesha256("out/app.bin")\n {copy}\n}}')
    box.script("s/build.sh", "mkdir -p out; head -c 20 /dev/urandom >out/app.bin")
    box.script("tools/notify.sh", "true")

    def deploy(after):
        box.deploy({"s": {"path": "s", "hooks": {"before_plan": ["./build.sh"], "after_apply": [after]}}})

    deploy("../tools/notify.sh")
    planned = box.stacks(**ROUND)
    built = (box.root / "s/out/app.bin").read_bytes()
    shutil.rmtree(box.root / "s/out")
    deploy("../tools/notify.sh --loud")
    assert "a hook or a generated file of s has changed" in box.approve(planned, ok=False)["msg"]
    deploy("../tools/notify.sh")
    box.script("tools/notify.sh", "echo other")
    assert "tools/notify.sh has changed since the plan" in box.approve(planned, ok=False)["msg"]
    box.script("tools/notify.sh", "true")
    box.approve(planned)
    assert (box.root / "shipped").read_bytes() == built


def test_a_hook_can_run_terraform(box):
    box.write("s/main.tf", ONE)
    hooks = {
        "before_plan": [f"{box.binary} validate"],
        "after_apply": [f"{box.binary} output -raw text >{box.temp}/text"],
    }
    box.deploy({"s": {"path": "s", "hooks": hooks, "variables": {"text": "given"}}})
    box.stacks()
    assert (box.temp / "text").read_text() == "given"


def test_a_hook_gets_one_interrupt(box):
    signals = box.temp / "signals"
    ran = logged(
        box,
        before_apply=[
            f"trap 'echo INT >>{signals}; exit 1' INT; touch {box.temp}/started; while :; do sleep 0.1; done"
        ],
    )
    command = [tfgate_binary(), "apply", "deployment.yml", "--auto-approve"]
    with subprocess.Popen(
        command, cwd=box.root, env=box.env, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as run:
        wait_for((box.temp / "started").exists, "the hook")
        run.send_signal(signal.SIGINT)
        assert "was stopped" in run.communicate()[1]
    assert signals.read_text() == "INT\n" and ran() == MOMENTS[:3] and not resource_names(box.stack_state("s"))


def test_a_hook_that_cannot_start_fails_the_dry_run_of_a_deferred_stack(box):
    box.write("up/main.tf", UPSTREAM)
    box.write("down/main.tf", DOWNSTREAM)
    down = {"path": "down", "inputs": {"upstream": "up.outputs.id"}, "hooks": {"before_plan": ["./misspelt.sh"]}}
    box.deploy({"up": {"path": "up"}, "down": down})
    assert "`./misspelt.sh` failed with exit status 127" in box.command("plan", ok=False).text
