"""Locks, lost backends, full disks and crashes each give a clear error, and lose nothing."""

import json
import resource
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import servers
from support.projects import LOCAL_BACKEND, ONE, S3_BACKEND
from support.sandbox import MODULE, resource_names, wait_for
from support.tools import tfgate_binary


def test_a_held_lock_is_named_waited_for_and_never_forced(both, aws):
    both.main(ONE + S3_BACKEND)
    both.env |= aws.env
    bucket = aws.bucket()
    options = {"backend_config": aws.backend(bucket)}
    lock = {"Bucket": bucket, "Key": "main.tfstate.tflock"}
    aws.s3.put_object(**lock, Body=json.dumps({"ID": "lock-id-7", "Who": "holder@elsewhere"}))
    message = both.refusal(**options, lock_timeout=1)
    assert "lock-id-7" in message and "holder@elsewhere" in message and list(aws.objects(bucket)) == [lock["Key"]]

    both.env |= {"TF_LOG": "debug", "TF_LOG_PATH": str(log := both.write("tf.log", ""))}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(both.module, **options, lock_timeout=120)
        wait_for(lambda: "status_code=412" in log.read_text(), "a refused attempt at the lock")
        aws.s3.delete_object(**lock)
        assert waiting.result()["changed"]


def test_a_backend_that_goes_away_mid_apply(both):
    both.main(ONE + 'terraform {\n  backend "http" { retry_max = 0 }\n}')
    backend = servers.HttpStates()
    stranded = both.project / "errored.tfstate"
    with servers.http(backend) as url:
        options = {"backend_config": {"address": f"{url}/state"}}
        backend.refuse_writes = True
        result = both.module(ok=False, **options)
        assert result["changed"] and str(stranded) in result["msg"] and "state push errored.tfstate" in result["msg"]
        assert resource_names(stranded.read_text()) == ["a"] and stat.S_IMODE(stranded.stat().st_mode) == 0o600

        backend.refuse_writes = False
        assert "an earlier apply could not save its state" in both.refusal(**options)
        both.cli("state", "push", "errored.tfstate")
        assert not both.module(**options)["changed"]
        assert both.module(**options, variables={"text": "second"})["changed"] and stranded.exists()


def test_a_full_disk(box):
    box.main(ONE)
    box.module()
    before = (box.project / "terraform.tfstate").read_text()
    arguments = box.arguments_file("terraform", box.options(variables={"text": "x" * 300}, state="absent"))
    # With a limit on a file's size, writes fail as they do on a full disk, and no mount is needed.
    for limit, cause in ((0, "file too large"), (1000, "full?" if box.tool == "terraform" else "file too large")):
        run = box.run(
            tfgate_binary(), arguments, preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n))
        )
        message = json.loads(run.stdout)["msg"]
        assert cause in message and "goroutine" not in message
    assert (box.project / "terraform.tfstate").read_text() == before and list(box.temp.iterdir()) == [arguments]


def test_a_read_only_project(public_box):
    box = public_box
    box.main(ONE + LOCAL_BACKEND)
    box.project.chmod(0o555)
    become = {"become": True, "become_user": "nobody", "environment": {"CHECKPOINT_DISABLE": "1"}}
    run = box.playbook([{MODULE: box.options()} | become], ok=False)
    assert "permission denied; set data_dir" in run.text and "Traceback" not in run.text
    elsewhere = box.options(data_dir=f"{box.root}/data", backend_config={"path": f"{box.root}/state"})
    assert box.playbook([{MODULE: elsewhere} | become]).changed == 1


@pytest.mark.parametrize("size", [0, 500])
def test_a_truncated_plan(both, size):
    both.main(ONE)
    both.module(state="planned", plan_file="p")
    (both.project / "p").write_bytes((both.project / "p").read_bytes()[:size])
    assert "p cannot be read as a plan" in both.refusal(plan_file="p") and both.resources() == []


def test_a_state_file_is_no_plan(both):
    both.main(ONE)
    both.module()
    assert "cannot be read as a plan" in both.refusal(plan_file="terraform.tfstate", check=True)


def test_a_crashing_provider(box):
    box.main("""
        resource "null_resource" "a" {
          provisioner "local-exec" { command = "pkill -ABRT -P $PPID -f 'terraform-provider-[n]ull'" }
        }
        resource "null_resource" "b" { depends_on = [null_resource.a] }""")
    result = box.module(ok=False)
    assert result["changed"] and "GRPCProvider" in result["msg"] and box.resources() == ["a"]


def test_arguments_past_a_limit_are_refused_before_terraform_starts(box):
    box.main(ONE)
    commands = box.count_processes()
    assert "limit of 64 MiB" in box.refusal(variables={"text": "x" * (65 << 20)})
    assert "limit of 100 levels" in box.refusal(variables={"text": json.loads("[" * 101 + "]" * 101)})
    assert commands() == []
    garbled = subprocess.run([tfgate_binary(), box.write("garbled", "{")], capture_output=True, check=True)
    assert json.loads(garbled.stdout)["failed"]
