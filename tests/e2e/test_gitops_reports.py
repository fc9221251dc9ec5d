"""What the GitOps role says over HTTP and to hooks: etcd, the Pushgateway, and each result's hook."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import secure_servers, servers
from support.gitops import configure
from support.projects import ONE
from support.sandbox import wait_for
from support.tools import tfgate_binary

STATE = "state/terraform.tfstate"
BROKEN = ONE + 'output "broken" { value = file("missing") }'
HOURLY = {"min_interval": "1h"}
# Each way to log in, each on one version of Ansible.
LOGINS = pytest.mark.parametrize(("kind", "version"), [("mtls", "2.20"), ("password", "2.15")])


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return secure_servers.Certificates(tmp_path_factory.mktemp("certificates"))


def store(etcd, *other_endpoints):
    endpoints = [*other_endpoints, etcd.endpoint, *other_endpoints]
    return {
        "etcd": {"prefix": "/cd/", "Endpoints": endpoints, "retries": 0, "request_timeout": "9s", "auth": etcd.auth}
    }


@LOGINS
def test_the_record_in_etcd(box, certificates, kind, version):
    with secure_servers.etcd(box.root, certificates, kind) as etcd:
        box.main(BROKEN)
        configure(box, recurrence=HOURLY, state_store=store(etcd, f"127.0.0.1:{servers.free_port()}"))
        assert "Result: failure" in box.play("gitops", ansible=version, ok=False).stdout
        assert etcd.content() == {}

        box.main(ONE)
        revision = etcd.call("kv/range", key="AA==")["header"]["revision"]
        assert box.play("gitops", "--check", ansible=version).changed == 1
        assert etcd.call("kv/range", key="AA==")["header"]["revision"] == revision

        applied = box.play("gitops", "-vvv", ansible=version)
        assert applied.changed == 1 and "MARKED" not in applied.text
        ((key, record),) = etcd.content().items()
        assert key == "/cd/tfgate/config/record" and json.loads(record)["command"] == "apply"
        assert "Result: skip" in box.play("gitops", ansible=version).stdout
        assert etcd.content() == {key: record}


def test_an_unreachable_store_is_no_first_run(box, certificates):
    hooks = {"failure": {"command": {"command": "touch", "args": ["failed"]}}}
    commands = box.count_processes()
    with secure_servers.etcd(box.root, certificates, "password") as etcd:
        etcd.auth["password_auth"] = str(box.write("wrong.yml", {"username": "root", "password": "wrong"}))
        configure(box, state_store=store(etcd))
        assert "invalid user ID or password" in box.play("gitops", ok=False).stdout

    asked = []
    with servers.http(lambda *request: asked.append(request) or (503, b"")) as url:
        configure(box, state_store={"etcd": {"endpoints": [url], "retries": 1}}, termination_hooks=hooks)
        assert "the run record cannot be read, so nothing was run" in box.play("gitops", ok=False).stdout
    assert len(asked) == 4  # two tries to take the lock, and two to free it
    assert commands() == [] and (box.root / "failed").exists()


def test_overlapping_runs_on_two_machines_do_not_both_apply(box, certificates):
    block = f"touch {box.root}/applying; until test -e {box.root}/go; do sleep 0.1; done"
    box.main(f'resource "terraform_data" "a" {{\n  provisioner "local-exec" {{ command = "{block}" }}\n}}')
    with secure_servers.etcd(box.root, certificates, "mtls") as etcd, ThreadPoolExecutor() as pool:
        for name in ("one", "two"):
            configure(box, state_store=store(etcd), sources=[{"dir": str(box.project)}])
            box.write(f"{name}/config.yml", (box.root / "config.yml").read_text())
        first = pool.submit(box.play, "gitops", deployment="one/config.yml")
        try:
            wait_for(lambda: first.done() or (box.root / "applying").exists(), "the first apply")
            second = box.play("gitops", deployment="two/config.yml")
            assert "/cd/tfgate/config/lock" in etcd.content()
        finally:
            box.write("go", "")
        assert "holds etcd's key /cd/tfgate/config/lock" in second.stdout
        assert (first.result().changed, second.changed) == (1, 0)
        assert list(etcd.content()) == ["/cd/tfgate/config/record"]


def test_sigterm_frees_the_lock_in_etcd(box, certificates):
    with secure_servers.etcd(box.root, certificates, "mtls") as etcd:
        configure(box, command="wait", state_store=store(etcd))
        command = [tfgate_binary(), box.arguments_file("terraform_gitops", {"src": box.root / "config.yml"})]
        with subprocess.Popen(command, env=box.env, stdout=subprocess.PIPE) as module:
            wait_for(etcd.content, "the lock")
            module.terminate()
            assert json.load(module.stdout)["outcome"]["result"] == "failure"
        assert etcd.content() == {}


def test_a_run_stops_when_its_lock_runs_out(box, certificates):
    with secure_servers.etcd(box.root, certificates, "mtls") as etcd:
        settings = store(etcd)
        settings["etcd"]["lock_ttl"] = "8s"
        configure(box, command="wait", state_store=settings)
        assert "lock_ttl of 8s ran out" in box.play("gitops", ok=False).stdout
        assert etcd.content() == {}


@LOGINS
def test_metrics_show_drift(box, certificates, kind, version):
    def value(name, **labels):
        (found,) = [value for all_labels, value in gateway.samples(name) if labels.items() <= all_labels.items()]
        return found

    with secure_servers.pushgateway(box.root, certificates, kind) as gateway:
        configure(
            box, command="plan", recurrence=HOURLY, metrics={"job_name": "a/b c", "pushgateway": gateway.settings}
        )
        started = int(time.time())
        assert "MARKED" not in box.play("gitops", "-vvv", ansible=version).text
        assert value("tfgate_pending_changes", job="a/b c", command="plan", deployment="config") == 1
        assert value("tfgate_run_result", result="success") == 1
        assert value("tfgate_run_timestamp_seconds") >= started and value("tfgate_run_duration_seconds") > 0
        assert value("terracd_timestamp_seconds", job="a/b c", command="plan", result="success") >= started

        box.play("gitops", ansible=version)
        assert (value("tfgate_run_result", result="success"), value("tfgate_run_result", result="skip")) == (0, 1)
        assert value("tfgate_pending_changes") == 1  # a skipped run does not silence the alert


def test_each_result_has_its_hook_and_always_replaces_them(box):
    typed = "a b; $HOME ~ '\""
    hook = box.script("hook", 'printf "%s\\n" "$1 $TFGATE_RESULT $2" >>calls')
    hooks = {name: {"command": {"command": hook, "args": [name, typed]}} for name in ("success", "failure", "skip")}
    box.main(BROKEN)
    configure(box, recurrence=HOURLY, termination_hooks=hooks)
    box.play("gitops", ok=False)
    box.main(ONE)
    box.play("gitops")
    box.play("gitops")
    hooks["always"] = {"command": {"command": hook, "args": ["always", typed]}}
    configure(box, recurrence=HOURLY, termination_hooks=hooks)
    box.play("gitops")
    calls = ["failure failure", "success success", "skip skip", "always skip"]
    assert (box.root / "calls").read_text().splitlines() == [f"{call} {typed}" for call in calls]


def test_a_failing_hook_hides_nothing_and_a_dry_run_calls_none(box, ansible):
    asked = []
    with servers.http(lambda method, path, *_: asked.append((method, path)) or (500, b"")) as url:
        hook = {
            "command": {"command": box.script("hook", "touch called; echo no mail >&2; exit 3"), "args": ["MARKED"]},
            "http_call": {"method": "put", "endpoint": f"{url}/MARKED"},
        }
        settings = {"hooks": {"always": hook}, "metrics": {"pushgateway": {"url": url}}}

        def play(*flags, ok=True, **more):
            box.deploy({"main": {"path": "project"}}, gitops=settings | more)
            return box.play("gitops", *flags, ansible=ansible, ok=ok, deployment="deployment.yml")

        box.main(ONE)
        assert play("--check", random_jitter="99h").changed == 1
        assert asked == [] and not (box.root / "called").exists() and box.stack_state("main") == ""
        assert not list(box.root.glob(".tfgate/state/*.run.json*"))

        run = play("-vvv")
        for said in ("hook failed: no mail", "success hook failed: Status code was 500", "push of metrics failed"):
            assert said in run.stdout
        assert "Result: success" in run.stdout and "MARKED" not in run.text and asked[-1] == ("PUT", "/MARKED")
        assert "no mail" in play(ok=False, fail_with_hooks=True).stdout

        box.main(BROKEN)
        assert "Invalid function argument" in play(ok=False).stdout


def test_a_bad_file_is_named_in_spite_of_no_log(box, ansible):
    configure(box, comand="plan")
    assert "config.yml:4: unknown key" in box.play("gitops", ansible=ansible, ok=False).stdout
