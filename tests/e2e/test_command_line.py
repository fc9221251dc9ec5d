"""tfgate plan, apply, destroy, output, exec and lock."""

import json
import os
import re
import signal

import pytest
from support.projects import DOWNSTREAM, ONE, UPSTREAM
from support.sandbox import resource_names, wait_for
from support.terminal import Terminal
from support.tools import MIRROR, tfgate_binary

PROMPT = "Type yes, or the digest: "
SECRET = 'output "key" {\n value = "HUSH-key"\n sensitive = true\n}\n'


def two_stacks(box):
    box.write("up/main.tf", UPSTREAM + SECRET)
    box.write("down/main.tf", DOWNSTREAM)
    box.deploy({"up": {"path": "up"}, "down": {"path": "down", "inputs": {"upstream": "up.outputs.id"}}})


def on_terminal(box, command):
    return Terminal(box, tfgate_binary(), command, "deployment.yml")


def test_apply_asks_for_each_round_on_a_terminal(box):
    two_stacks(box)
    terminal = on_terminal(box, "apply")
    terminal.type("yes\n")
    terminal.expect(PROMPT)
    terminal.type("y\n")
    assert terminal.finish() == 1 and "not approved" in terminal.text and box.stack_state("up") == ""

    terminal = on_terminal(box, "apply")
    terminal.expect(PROMPT)
    terminal.type(re.search(r"Digest: (\w{12})\r", terminal.text)[1] + "\n")
    terminal.expect(PROMPT)
    terminal.type("yes\n")
    assert terminal.finish() == 0 and resource_names(box.stack_state("down")) == ["b"]
    assert "\x1b[32mapplied" in terminal.text and "(2 of 2)" in terminal.text and "(stack 2 of 2)" in terminal.text
    assert "HUSH" not in terminal.text and not list(box.temp.glob("tfgate-*"))

    box.env["NO_COLOR"] = "1"
    terminal = on_terminal(box, "apply")
    assert terminal.finish() == 0 and "nothing to apply" in terminal.text and "\x1b" not in terminal.text
    terminal = on_terminal(box, "destroy")
    terminal.expect(PROMPT)
    terminal.type("\x03")
    assert terminal.finish() == 1 and resource_names(box.stack_state("down")) == ["b"]


@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_stopping_an_apply_loses_no_state(box, stop, attempt):
    started = box.root / "started"
    box.write("s/main.tf", ONE + f"""
        resource "terraform_data" "slow" {{
          depends_on = [terraform_data.a]
          provisioner "local-exec" {{ command = "touch {started}; exec sleep 200" }}
        }}""")  # fmt: skip
    box.deploy({"s": {"path": "s"}})
    terminal = on_terminal(box, "apply")
    terminal.expect(PROMPT)
    terminal.type("yes\n")
    wait_for(started.exists, "the provisioner")
    if stop == "kill":
        os.kill(terminal.id, signal.SIGKILL)
    else:
        terminal.type("\x03\x03\x03")
    assert terminal.finish() != 0 and (stop == "kill" or "the run was interrupted" in terminal.text)
    # It waits for the worker.
    assert box.command("exec", "s", "--", "state", "list").stdout.split() == ["terraform_data.a", "terraform_data.slow"]


def test_plans_exit_codes_and_outputs_without_a_terminal(both):
    two_stacks(both)
    refusal = both.command("apply", ok=False)
    assert refusal.code == 2 and "--auto-approve" in refusal.stderr
    planned = both.command("plan", "--out", "plans", "--detailed-exitcode", "--report", "r.md", ok=False)
    assert planned.code == 2 and "\x1b" not in planned.text and "terraform_data.a" in (both.root / "r.md").read_text()
    assert both.command("plan", "--detailed-exitcode", "--typo", ok=False).code == 1
    assert "not the approved" in both.command("apply", "--plan", "plans", "--digest", "0" * 12, ok=False).stderr
    assert "Not finished" in both.command("apply", *planned.stdout.split()[-4:]).stdout
    both.command("apply", "--auto-approve")
    assert "Outputs" not in both.command("plan", "--detailed-exitcode").stdout
    assert "down.seen = " in both.command("plan", "-v").stdout

    listed = both.command("output", "-f", "json").stdout
    assert json.loads(listed)["down"]["seen"]["value"] + "\n" == both.command("output", "up.outputs.ids[0]").stdout
    assert "HUSH" not in listed + both.command("output").text + both.command("output", "up.outputs.key", ok=False).text
    assert both.command("output", "up.outputs.key", "--show-sensitive").stdout == "HUSH-key\n"
    assert both.command("destroy", "--auto-approve", "-s", "", ok=False).code == 2
    both.command("destroy", "--auto-approve", "-s", "up+")
    assert resource_names(both.stack_state("up")) == []


def test_a_file_alone_gives_the_usage_and_every_command_has_a_page_and_completes(box):
    two_stacks(box)
    alone = box.run(tfgate_binary(), "deployment.yml", ok=False)
    assert alone.code == 2 and not alone.stdout
    names = re.findall(r"^  (\w+)  +[A-Z]", alone.stderr, re.MULTILINE)
    assert "plan" in names
    for name in names:
        assert f"Usage:\n  tfgate {name}" in box.run(tfgate_binary(), name, "--help").stdout
    box.run("bash", "-n", box.write("completion.bash", box.run(tfgate_binary(), "completion", "bash").stdout))
    for words, expected in (("de", "destroy"), ("apply --au", "--auto-approve"), ("plan deployment.yml -s d", "down")):
        assert box.run(tfgate_binary(), "__complete", *words.split()).stdout.split()[0] == expected


def test_ansible_renders_the_jinja_and_is_needed_for_nothing_else(box):
    box.write("s/main.tf", ONE)
    box.write("s/more.tf.j2", 'output "more" { value = "{{ word | upper }}{{ end }}" }')
    box.deploy({"s": {"path": "s", "variables": {"text": "{{ word }}"}, "template_variables": {"end": "!"}}})
    del box.env["ANSIBLE_COLLECTIONS_PATH"]
    assert "'word' is undefined" in box.command("plan", ok=False).stderr
    box.write("vars.yml", {"word": "it's"})
    applied = box.command("apply", "--auto-approve", "--extra-vars", "@vars.yml").stdout
    assert "s.text = it's" in applied and "s.more = IT'S!" in applied
    box.env["PATH"] = "/usr/bin:/bin"
    box.deploy({"s": {"path": "s"}})
    assert "s.outputs.text = it's" in box.command("output").stdout


def test_exec_has_the_stacks_values_and_the_advice_for_a_lock_can_be_pasted(both, aws):
    two_stacks(both)
    both.env |= aws.env
    bucket = aws.bucket()
    both.write("down/z.auto.tfvars", 'upstream = "weaker"')
    stacks = {"up": {"path": "up"}, "down": {"path": "down", "inputs": {"upstream": "up.outputs.id"}, "workspace": "w"}}
    stacks["up"] |= {"backend": {"type": "s3", "config": aws.backend(bucket)}, "check_destroy": True}
    both.deploy(stacks)
    both.stacks()
    assert "No changes" in both.command("exec", "down", "--", "plan", "-no-color").stdout
    assert "has a gate" in both.command("exec", "up", "--", "destroy", "-auto-approve", ok=False).stderr
    assert both.command("exec", "down", "--", "plan", "-destroy", "-detailed-exitcode", ok=False).code == 2

    aws.s3.put_object(Bucket=bucket, Key="main.tfstate.tflock", Body=json.dumps({"ID": "dead-1", "Path": "p"}))
    advice = re.search(r"To do so in this stack: tfgate (.*)", both.stacks(ok=False)["msg"])[1]
    assert advice.endswith(" up -- force-unlock dead-1")
    both.run("sh", "-c", f"echo yes | {tfgate_binary()} {advice}", cwd="/")
    assert not both.stacks()["changed"]


def test_lock_files_go_into_the_sources_and_readonly_needs_them(box):
    box.write("s/main.tf", 'resource "null_resource" "a" {}')
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}, "prod": {}})
    box.stacks()
    box.deploy({"s": {"path": "s", "lockfile": "readonly"}}, environments={"dev": {}, "prod": {}})
    assert "tfgate lock" in box.stacks(ok=False)["msg"]
    platform = next(MIRROR.glob("registry.terraform.io/hashicorp/null/*/*")).name
    assert box.command("lock", "--platform", platform, "--mirror", MIRROR).stdout == "Wrote s/.terraform.lock.hcl\n"
    assert not box.stacks()["changed"] and sorted(os.listdir(box.root / "s")) == [".terraform.lock.hcl", "main.tf"]

    lock = box.root / "s/.terraform.lock.hcl"
    current = lock.read_text()
    lock.write_text(re.sub(r'version += ".*"', 'version = "0.0.1"', current))
    box.command("lock", "--upgrade")
    assert lock.read_text() == current
