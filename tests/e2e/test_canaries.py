"""A secret is planted at every origin, each entry point succeeds and fails, and nothing may show any."""

import json
import shutil
import subprocess
import sys

import pytest
from support import servers
from support.canaries import CANARIES, CONSUMER, PROJECT, Aviary, encrypted
from support.jenkins import adopter
from support.sandbox import MODULE
from support.tools import REPO, tfgate_binary

HTTP_BACKEND = 'terraform {\n  backend "http" {}\n}\n'
FROM_VAULT = {"inline": "{{ from_inline }}", "file": "{{ from_file }}"}
each_callback = pytest.mark.parametrize("callback", ["default", "ansible.posix.json"])


@pytest.fixture
def backend():
    """The http backend. Under /echo it fails, and quotes the request."""
    states = servers.HttpStates()

    def answer(method, path, headers, body):
        if path.startswith("/echo"):
            return 400, json.dumps({"message": f"{path} {headers.get('Authorization')}"}).encode()
        if path.startswith("/full") and method == "POST":
            return 403, b""
        return states(method, path, headers, body)

    with servers.http(answer) as url:
        yield url


def with_credentials(url, path):
    return url.replace("//", "//me:{{ canary.url }}@") + path + "?sig={{ canary.query }}"


def module_tasks(box, backend):
    """Gives the tasks, and how many of them fail."""
    box.main(PROJECT + HTTP_BACKEND)
    other = box.write("other/main.tf", 'variable "v" {}\nresource "terraform_data" "a" { input = var.v }').parent
    untracked = FROM_VAULT | {"fact": "{{ fact }}", "looked_up": "{{ lookup('file', 'looked-up.txt') }}"}

    def task(path="/a", variables=None, **options):
        common = {
            "variables": {"declared": "{{ canary.variable }}", "untracked": untracked} | (variables or {}),
            "backend_config": {"address": with_credentials(backend, path), "username": "me", "retry_max": 0},
            "extra_args": {
                "plan": ["-var", "flag={{ canary.flag }}"],
                "init": ["-backend-config=password={{ canary.backend_flag }}"],
            },
            "data_dir": ".terraform" + path,
            "report": "../report.md",
        }
        return {MODULE: box.options(**common | options), "environment": {"SERVICE_TOKEN": "{{ canary.environment }}"}}

    read = box.options(data_dir=".terraform/a")
    succeed = [
        {"include_vars": "included.yml", "no_log": True},
        {"set_fact": {"fact": "{{ from_included }}"}, "no_log": True},
        task(variables={"untracked": untracked | {"file": "{{ from_former }}"}}),
        task() | {"check_mode": True, "loop": [1]},
        task(state="planned", plan_file="a.tfplan"),
        task(plan_file="a.tfplan") | {"register": "applied"},
        task() | {"async": 3600, "poll": 1},
        {"tfgate.terraform.terraform_output": read | {"name": "secret"}, "register": "one"},
        {"assert": {"that": ["applied.outputs.secret.value == canary.output", "one.value == canary.output"]}},
        {MODULE: box.options(project_path=str(other), variables={"v": "pg://{{ one.value }}/db"})},
    ]
    fail = [
        task(lock="maybe"),
        task(variables={"undeclared": "{{ from_inline }}"}),
        task(
            "/echo", backend_config={"address": with_credentials(backend, "/echo"), "password": "{{ canary.backend }}"}
        ),
        task(variables={"fail": "plan"}),
        task(state="absent", forbid=[{"address": "*"}]),
        task(variables={"fail": "apply"}),
        task(timeouts={"plan": "1ms"}),
        task("/full"),
    ]
    return succeed + [entry | {"ignore_errors": True} for entry in fail], len(fail)


def ignored_in(run):
    return (
        run.stdout.count("...ignoring")
        or json.loads(run.stdout[run.stdout.index("\n{\n") :])["stats"]["host"]["ignored"]
    )


def run_modules(box, backend, ansible="2.20", **host):
    tasks, failures = module_tasks(box, backend)
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable} | host
    host["ansible_async_dir"] = str(box.temp / "async")
    box.write("hosts.yml", {"all": {"hosts": {"host": host}}})
    run = box.playbook(tasks, "-i", "hosts.yml", *box.variables, ansible=ansible, hosts="host")
    assert ignored_in(run) == failures
    return box.leaks()


@each_callback
def test_modules(tmp_path, backend, ansible, callback):
    assert run_modules(Aviary(tmp_path, callback), backend, ansible) == {}


def test_modules_over_ssh(tmp_path, backend, ansible, ssh):
    assert run_modules(Aviary(tmp_path), backend, ansible, **ssh.host_variables()) == {}


def test_the_search_finds_them_when_masking_is_off(tmp_path, backend):
    box, overlay = Aviary(tmp_path / "box"), {}
    for file, on, off in [
        ("secret/secret.go", "markInURLs(s.current().mark(text))", "text"),
        ("ansible/mask.go", "if len(shown) > 0", "if false"),
    ]:
        source = REPO / "module/internal" / file
        assert on in source.read_text()
        overlay[str(source)] = str(tmp_path / source.name)
        (tmp_path / source.name).write_text(source.read_text().replace(on, off))
    (tmp_path / "overlay.json").write_text(json.dumps({"Replace": overlay}))
    box.env["TFGATE_BINARY"] = str(tmp_path / "unmasked")
    build = [
        "go",
        "build",
        "-overlay",
        tmp_path / "overlay.json",
        "-o",
        box.env["TFGATE_BINARY"],
        "./module/cmd/tfgate",
    ]
    subprocess.run(build, cwd=REPO, check=True)
    through_terraform = {"variable", "flag", "inline", "vault_file", "included", "looked_up", "former", "output"}
    assert run_modules(box, backend).keys() >= through_terraform | {"environment", "inherited"}


@pytest.mark.parametrize("loop", [{}, {"loop": [1]}])
def test_without_the_controllers_help_a_result_is_hidden_whole(tmp_path, ansible, loop):
    box = Aviary(tmp_path)
    box.main(PROJECT)
    # With this strategy, the controller does not import an action whose name is a template.
    arguments = box.options(variables={"declared": "{{ canary.variable }}"})
    tasks = [
        {"action": "{{ 'tfgate.terraform.terraform' }}", "args": arguments, "register": "applied"} | loop,
        {"assert": {"that": "(applied.results | default([applied]))[0].outputs.secret.value == canary.output"}},
    ]
    run = box.playbook(tasks, *box.variables, ansible=ansible, strategy="free")
    assert "the output has been hidden" in run.stdout and box.leaks() == {}


def lay_out_stacks(box, backend, folder=".", fail="", **producer):
    box.write(f"{folder}/a/main.tf", PROJECT)
    box.write(f"{folder}/a/random.tf", 'resource "random_id" "a" { byte_length = 1 }')
    box.write(f"{folder}/b/main.tf", CONSUMER)
    settings = {"address": with_credentials(backend, "/a"), "username": "me", "password": "{{ canary.backend }}"}
    stacks = {
        "a": {
            "path": "a",
            "backend": {"type": "http", "config": settings},
            "variables": {"declared": "{{ canary.variable }}", "untracked": FROM_VAULT, "fail": fail},
            "env": {"SERVICE_TOKEN": "{{ canary.environment }}"},
            "extra_args": {"plan": ["-var=flag={{ canary.flag }}"]},
        }
        | producer,
        "b": {"path": "b", "inputs": {"taken": "a.outputs.secret"}},
    }
    hooks = {"always": {"http_call": {"method": "POST", "endpoint": backend + "/echo/{{ canary.hook }}"}}}
    top = {"name": "d", "stacks": {name: {k: v for k, v in s.items() if v} for name, s in stacks.items()}}
    box.write(f"{folder}/deployment.yml", json.dumps(top | {"gitops": {"hooks": hooks}}, indent=1))


def failures_of_stacks(backend):
    git = {"url": backend.replace("//", "//{{ canary.git }}:x-oauth-basic@") + "/echo/infra.git", "ref": "main"}
    return [
        {"fail": "plan"},
        {"fail": "policy", "policies": ["policies"]},
        {"providers": {"random": {"source": "hashicorp/random", "config": {"password": "{{ canary.provider }}"}}}},
        {"path": None, "sources": [{"git": git}]},
        {"variables": {"declared": "x"}, "timeouts": {"plan": "{{ from_inline }}"}},
        {"fail": "apply"},
    ]


@pytest.mark.parametrize(("ansible", "callback"), [("2.20", "default"), ("2.15", "ansible.posix.json")])
def test_roles_playbooks_lookups_and_inventory(tmp_path, backend, ansible, callback):
    box = Aviary(tmp_path, callback)
    lay_out_stacks(box, backend)

    def play(name, *flags, ok=True, **variables):
        return box.play(name, *box.variables, *flags, ansible=ansible, ok=ok, **variables)

    stacks = {"deployment": "deployment.yml", "tf_report": "report.html"}
    play("stacks", "--check", tf_plan_dir="plans", **stacks)
    play("gitops", deployment="deployment.yml")
    play("stacks", **stacks)
    looked_up = "lookup('tfgate.terraform.stack_output', 'a.outputs.secret', src='deployment.yml')"
    box.write("hosts.yml", {"plugin": "tfgate.terraform.stacks", "src": "deployment.yml"})
    box.playbook(
        [{"assert": {"that": f"{looked_up} == canary.output"}}], "-i", "hosts.yml", *box.variables, ansible=ansible
    )
    for failure in failures_of_stacks(backend):
        lay_out_stacks(box, backend, **failure)
        play("stacks", ok=False, **stacks)
    play("gitops", ok=False, deployment="deployment.yml")
    box.main(PROJECT)
    project = {
        "tf_project_path": "project",
        "tf_variables": {"declared": "{{ canary.variable }}", "untracked": FROM_VAULT},
    }
    play("plan", tf_report="report.json", **project)
    play("apply", tf_plan_file="tfgate.tfplan", **project)
    play("destroy", **project)
    assert box.leaks() == {}


def test_the_command_line(tmp_path, backend):
    box = Aviary(tmp_path)
    variables = [word.replace("-e", "--extra-vars") if word == "-e" else word for word in box.variables]
    lay_out_stacks(box, backend)
    for words in (
        "plan --out plans --report report.md",
        "apply --auto-approve -v",
        "output",
        "output -f json",
        "history",
    ):
        box.command(*words.split(), *variables)
    for failure in failures_of_stacks(backend):
        lay_out_stacks(box, backend, **failure)
        box.run(tfgate_binary(), "graph", "deployment.yml", "-f", "json", *variables, ok=None)
        box.command("apply", "--auto-approve", "--report=report.json", *variables, ok=False)
    box.env["TFGATE_FORGE_TOKEN"] = CANARIES["forge"]
    forge = ["--forge=github", f"--api={backend}/echo", "--repo=a/b", "--pull=1"]
    assert "/echo" in box.run(tfgate_binary(), "comment", "report.md", *forge, ok=False).text
    variables = {"declared": "x", "untracked": {"a": CANARIES["vault_file"]}}
    box.write(
        "deployment.yml", encrypted(json.dumps({"name": "e", "stacks": {"a": {"path": "a", "variables": variables}}}))
    )
    assert "a      ready" in box.command("plan").stdout
    assert box.leaks() == {}


def test_jenkins(tmp_path, backend):
    box = Aviary(tmp_path)
    lay_out_stacks(box, backend, "project")
    for name in ("inline.yml", "vault.yml"):
        shutil.copy(box.root / name, box.project)
    files = [str(box.root / "plain.json"), "inline.yml", "vault.yml"]
    role = {
        "import_role": {"name": "tfgate.terraform.terraform_stacks"},
        "vars": {"terraform_stacks_src": "deployment.yml"},
    }
    credentials = "credentials: [string(credentialsId: 'c', variable: 'OTHER_PASSWORD')]"
    job = adopter(box, credentials, tasks=[*({"include_vars": file, "no_log": True} for file in files), role])
    job.credentials["c"] = {"variable": CANARIES["jenkins"]}
    box.planted.add(box.root / "jenkins-scenario.json")
    box.printed.append(job.build(ACTION="apply").log)
    lay_out_stacks(box, backend, "project", fail="apply")
    box.commit(box.project)
    box.printed.append(job.build("FAILURE", ACTION="apply").log)
    assert box.leaks() == {}


def test_a_secret_that_takes_a_way_round(tmp_path, ansible):
    box = Aviary(tmp_path)
    box.main(PROJECT)
    first = box.write(
        "first/main.tf", PROJECT[PROJECT.index('output "secret"') : PROJECT.index('output "copy"')]
    ).parent
    box.module(project_path=first)
    box.printed.clear()  # that was the binary's answer to Ansible
    box.write("settings.ini", encrypted(f"[db]\npassword = {CANARIES['backend']}\n"))
    facts = {
        "key": "{{ lookup('file', 'looked-up.txt') }}",
        "setting": "{{ lookup('ini', 'password', section='db', file='settings.ini') }}",
        "dsn": "pg {{ lookup('tfgate.terraform.tf_output', 'secret', project_path='first') }} db",
    }
    rendered = box.project / "rendered.auto.tfvars.json"
    box.planted.add(rendered)
    untracked = {name: f"{{{{ {name} }}}}" for name in facts} | {"item": "{{ item.password }}"}
    loop = {"loop": [{"password": "{{ from_inline }}"}]}
    tasks = [
        {"set_fact": facts, "no_log": True},
        {MODULE: box.options(variables={"declared": "x", "untracked": untracked}), "check_mode": True} | loop,
        {"copy": {"dest": str(rendered), "content": "{{ {'untracked': {'a': from_file}} | to_json }}"}, "no_log": True},
        {MODULE: box.options(variables={"declared": "x"}), "check_mode": True},
    ]
    assert box.playbook(tasks, *box.variables, ansible=ansible).stdout.count("will be created") > 2
    assert box.leaks() == {}
