"""The module under Ansible's task keywords, on both versions of ansible-core."""

import json
import os
import subprocess

import pytest
from support.projects import ONE
from support.sandbox import MODULE
from support.tools import PLAYBOOK_COMMANDS, TOOLS

SHOW = {"debug": {"msg": "got {{ tf.outputs.text.value }}"}}


def test_environment_module_defaults_and_async(box, ansible):
    box.main(ONE)
    box.env["ANSIBLE_ASYNC_DIR"] = str(box.root / "async")
    tasks = [
        {MODULE: {}, "environment": {"TF_VAR_text": "from env"}, "register": "tf"},
        SHOW,
        {MODULE: {"variables": {"text": "in background"}}, "async": 60, "poll": 1, "register": "tf"},
        SHOW,
    ]
    run = box.playbook(tasks, ansible=ansible, module_defaults={"group/" + MODULE: box.options()})
    assert "got from env" in run.stdout and "got in background" in run.stdout and run.changed == 2
    assert "WARNING" not in run.text


def test_vault_values_and_dates_arrive_as_text(box, ansible):
    box.main('variable "a" {}\nvariable "b" {}\noutput "text" { value = "${var.a} ${var.b}\u0085é" }')
    box.write("password", "password")
    vault = TOOLS / "test/bin/ansible-vault"
    encrypted = box.run(vault, "encrypt_string", "--vault-password-file=password", "opened").stdout
    tasks = (
        f"- {MODULE}:\n    project_path: project\n    variables:\n      b: 2024-02-29\n      a: {encrypted}\n"
        "  register: tf\n- debug: {msg: 'got {{ tf.outputs.text.value | to_json }}'}\n"
    )
    run = box.playbook(tasks, "--vault-password-file=password", ansible=ansible)
    assert r"opened 2024-02-29\\u0085\\u00e9" in run.stdout


def test_over_ssh_the_binary_is_uploaded_once_and_progress_shows(box, ssh, ansible):
    box.main(ONE)
    inventory = box.write("inventory.yml", {"all": {"hosts": {"runner": ssh.host_variables()}}})
    task = {MODULE: box.options(), "delegate_to": "runner", "register": "tf"}
    run = box.playbook([task, task, SHOW], "-i", inventory, "-vvv", ansible=ansible)
    assert "got first" in run.stdout and run.changed == 1
    assert len([line for line in run.text.splitlines() if " PUT " in line and line.endswith("/tfgate")]) == 1
    assert "terraform_data.a: Creation complete" in run.stderr


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_become(public_box, ansible, user):
    public_box.main(ONE)
    task = {MODULE: public_box.options(), "become": True, "become_user": user}
    run = public_box.playbook([task | {"environment": {"CHECKPOINT_DISABLE": "1"}}], ansible=ansible)
    assert (public_box.project / "terraform.tfstate").owner() == user
    assert "Creation complete" in run.stderr


def test_progress_is_live_and_leaves_the_json_callback_whole(box):
    gate = box.root / "go-on"
    box.main(f"""
        resource "terraform_data" "a" {{
          provisioner "local-exec" {{ command = "until [ -e {gate} ]; do sleep 0.1; done" }}
        }}""")
    command = [PLAYBOOK_COMMANDS["2.20"], box.playbook_file([{MODULE: box.options()}])]
    env = box.env | {"ANSIBLE_STDOUT_CALLBACK": "ansible.posix.json"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        # The apply cannot end before the test has seen this line.
        assert any("terraform_data.a: Creating..." in line for line in process.stderr)
        gate.touch()
        assert json.load(process.stdout)["stats"]["localhost"]["changed"] == 1


def test_parallel_forks_build_once(box):
    box.main(ONE)
    box.env["XDG_CACHE_HOME"] = str(box.root / "cache")
    task = {MODULE: box.options(workspace="{{ inventory_hostname }}")}
    run = box.playbook([task], "-i", "a,b,c,d", "--check", hosts="all")
    assert run.stderr.count("Building tfgate") == 1 and run.changed == 4

    box.env |= {"TFGATE_BINARY": str(next((box.root / "cache/tfgate").glob("tfgate-*"))), "XDG_CACHE_HOME": os.devnull}
    assert "Building" not in box.playbook([task]).stderr
