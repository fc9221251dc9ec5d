"""A green build has done what ansible-playbook would have done by hand."""

import pytest
from support.jenkins import LIBRARY, Job
from support.playbooks import Playbook, traces
from support.projects import DOWNSTREAM, LOCAL_BACKEND, UPSTREAM
from support.sandbox import MODULE, Sandbox
from support.tools import PLAYBOOK_COMMANDS


def world(folder, files, jenkinsfile, ansible="2.20"):
    box = Sandbox(folder)
    box.env["PATH"] = f"{PLAYBOOK_COMMANDS[ansible].parent}:{box.env['PATH']}"
    (box.root / "out").mkdir()
    for name, content in files.items():
        box.write(f"project/{name}", content)
    box.write("project/Jenkinsfile", LIBRARY + jenkinsfile.replace("OUT", f"{box.root}/out"))
    box.commit(box.project)
    return box


def by_hand(box, release):
    """In a clean checkout, as each build has."""
    variables = f"tf_state=present tf_state_dir={box.root}/state out={box.root}/out release={release}"
    box.run("ansible-playbook", "site.yml", "-e", variables, cwd=box.project)
    box.run("git", "clean", "-xdfq", cwd=box.project)


def test_a_random_playbook(tmp_path, seed):
    files, ansible = Playbook(seed).files, "2.15" if seed % 3 == 2 else "2.20"
    pipeline = "tfgatePipeline(vars: [out: 'OUT', release: 'r2'])"
    built, twin = (world(tmp_path / name, files, pipeline, ansible) for name in ("built", "twin"))
    if seed % 2:
        by_hand(built, "r1")
        by_hand(twin, "r1")
    by_hand(twin, "r2")
    job = Job(built, built.project)
    job.build(ACTION="apply")
    assert traces(built.root) == traces(twin.root) and not job.leftovers()


def chain():
    """Three projects, of which each takes the output of the one before, and notes when it goes."""
    files, tasks, taken = {}, [], "none"
    for name in ("network", "database", "app"):
        provisioner = f'provisioner "local-exec" {{\n when = destroy\n command = "echo {name} >>$OUT/log"\n}}'
        notes = f'resource "terraform_data" "notes" {{\n{provisioner}\n}}\n'
        files[f"{name}/main.tf"] = LOCAL_BACKEND + UPSTREAM + DOWNSTREAM + notes
        options = {"project_path": name, "state": "{{ tf_state }}", "variables": {"upstream": taken}}
        options["backend_config"] = {"path": f"{{{{ tf_state_dir }}}}/{name}.tfstate"}
        tasks.append({MODULE: options, "register": name, "environment": {"OUT": "{{ out }}"}})
        taken = f"{{{{ {name}.outputs.id.value | default('gone') }}}}"
    return files, tasks


def play(tasks):
    return [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]


@pytest.mark.parametrize("between", [[], [{"shell": "echo command >>{{ out }}/commands"}]], ids=["alone", "command"])
def test_a_destroy_takes_later_tasks_first(tmp_path, between):
    files, (first, *rest) = chain()
    files["site.yml"] = play([{"debug": {}}, first, *between, *rest, {"shell": "echo end >>{{ out }}/log"}])
    box = world(tmp_path, files, "tfgatePipeline(vars: [out: 'OUT'])")
    by_hand(box, "r1")
    build = Job(box, box.project).build(ACTION="destroy")
    found = traces(box.root)
    assert found["log"].split() == ["end", "app", "database", "network", "end"]
    assert len(build.inputs) == 1 + len(between) and found.get("commands", "").count("command") == 2 * len(between)


def test_a_destroy_that_the_author_has_ordered_keeps_its_order(tmp_path):
    files, tasks = chain()
    for task in tasks:
        task[MODULE]["variables"] = {"upstream": "fixed"}
    blocks = [{"block": tasks, "when": "tf_state == 'present'"}, {"block": tasks[::-1], "when": "tf_state == 'absent'"}]
    box = world(tmp_path, files | {"site.yml": play(blocks)}, "tfgatePipeline(vars: [out: 'OUT'])")
    by_hand(box, "r1")
    Job(box, box.project).build(ACTION="destroy")
    assert traces(box.root)["log"].split() == ["app", "database", "network"]


def test_the_steps_one_by_one_finish_every_round(tmp_path):
    files, tasks = chain()
    steps = """
        def plan = null
        node('') { plan = tfgatePlan(action: 'apply', vars: [out: 'OUT']) }
        plan = tfgateApprove(plan: plan, approvers: ['leads'])
        node('') { tfgateApply(plan: plan) }"""
    box = world(tmp_path, files | {"site.yml": play(tasks)}, steps)
    build = Job(box, box.project).build()
    assert [question["submitter"] for question in build.inputs] == ["leads"] * 3 and box.resources("state/app.tfstate")


def project_task(name, **options):
    backend = {"path": f"{{{{ tf_state_dir }}}}/{name}.tfstate"}
    return {MODULE: {"project_path": "p", "backend_config": backend, "data_dir": f".terraform/{name}"} | options}


def test_probes_facts_waits_and_temporary_files_are_as_by_hand(tmp_path, ansible):
    probe = {"command": "test -e {{ out }}/{{ item }}", "check_mode": False, "register": "probe"}
    once = [
        probe | {"changed_when": False, "failed_when": False},
        {"shell": "echo done >>{{ out }}/{{ item }}", "when": "probe.rc != 0", "notify": "restart"},
        project_task("{{ item }}", variables={"upstream": "{{ password }}"}),
    ]
    tasks = [
        {"set_fact": {"password": "{{ lookup('password', '/dev/null') }}"}},
        {"copy": {"dest": "{{ out }}/key", "content": "for a moment"}},
        {"file": {"path": "{{ out }}/key", "state": "absent"}},
        {"copy": {"dest": "p/a.auto.tfvars", "content": 'note = "new"'}, "changed_when": False},
        {"include_tasks": "once.yml", "loop": ["a", "b"]},
        {"command": "echo ready", "register": "said", "until": "said.stdout == 'ready'", "delay": 0},
    ]
    (site,) = play(tasks)
    site["handlers"] = [{"name": "restart", "shell": "echo restart >>{{ out }}/log"}]
    files = {"site.yml": [site], "once.yml": once, "p/main.tf": LOCAL_BACKEND + UPSTREAM + DOWNSTREAM}
    box = world(tmp_path, files, "tfgatePipeline(vars: [out: 'OUT'])", ansible)
    Job(box, box.project).build(ACTION="apply")
    found = traces(box.root)
    assert found.pop("a.tfstate")[1] == found["b.tfstate"][1] and "new" in str(found.pop("b.tfstate"))
    assert found == {"a": "done\n", "b": "done\n", "log": "restart\n"}


def test_tasks_that_only_a_real_run_includes_are_run(tmp_path):
    tasks = [project_task("a", variables={"upstream": 1}), {"include_tasks": "a.yml", "when": "not ansible_check_mode"}]
    files = {"site.yml": play(tasks), "a.yml": [{"shell": "echo ran >>{{ out }}/log"}]}
    box = world(tmp_path, files | {"p/main.tf": LOCAL_BACKEND + DOWNSTREAM}, "tfgatePipeline(vars: [out: 'OUT'])")
    by_hand(box, "r1")
    Job(box, box.project).build(ACTION="apply")
    assert traces(box.root)["log"].split() == ["ran", "ran"]
