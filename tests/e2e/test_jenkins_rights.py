"""Who gets which credentials, and who is asked."""

import json
import re

import pytest
from support.jenkins import LIBRARY, ONLY_AN_OUTPUT, TASK, Job, adopter
from support.projects import ONE, TWO
from support.tools import PLAYBOOK_COMMANDS, REPO

BOUND = "credentials: [string(credentialsId: 'cloud-write', variable: 'CLOUD_TOKEN')]"
WRAPPED = "wrapper: { body -> withEnv(['ROLE=deploy']) { body() } }"
OF_MANUAL = re.findall(r"tfgatePipeline\((.*?)\)\n *```", (REPO / "docs/jenkins.md").read_text(), re.DOTALL)
BUILDS = {
    "no branches": [],
    "primary": ["BRANCH_NAME=main", "BRANCH_IS_PRIMARY=true"],
    "other branch": ["BRANCH_NAME=feature"],
    "tag": ["BRANCH_NAME=main", "TAG_NAME=main"],
    "pull request": ["BRANCH_NAME=PR-1", "CHANGE_ID=1", "CHANGE_BRANCH=main"],
    "fork": ["BRANCH_NAME=PR-2", "CHANGE_ID=2", "CHANGE_FORK=someone"],
}
CHANGES = {"changed": True, "counts": "1", "digest": "d", "deferred": [], "applied": [], "outputs": {}, "summary": ""}


def note_in_place_of_ansible(box, job, action):
    """The rights are decided before Ansible starts, and the other tests run the real one."""
    result = json.dumps(CHANGES | {"destroy": action == "destroy", "unsaved": "none"})
    box.script("bin/ansible-config", "echo []")
    box.script("bin/ansible-playbook", f"""
        [ -n "$TFGATE_APPROVAL_DIR" ] || exit 1
        step=${{TFGATE_APPROVED_DIGEST:+apply}}
        echo "$KIND;${{step:-plan}};$CLOUD_TOKEN;$ROLE" >>{box.root}/seen
        cd "$TFGATE_APPROVAL_DIR" && mkdir -p report && touch report/index.html && echo '{result}' >result.json
        """)  # fmt: skip
    job.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"


@pytest.mark.parametrize("options", [f"{BOUND}, {WRAPPED}", *OF_MANUAL], ids=range(1 + len(OF_MANUAL)))
@pytest.mark.parametrize("action", ["plan", "apply", "destroy", "timer"])
def test_who_gets_which_credentials(box, options, action):
    builds = "".join(
        f"withEnv({[f'KIND={kind}', *env]}) {{ tfgatePipeline({options}) }}\n" for kind, env in BUILDS.items()
    )
    box.write("project/Jenkinsfile", LIBRARY + builds)
    box.script("project/smoke-test.sh", "true")
    box.commit(box.project)
    job = Job(box, box.project)
    job.credentials = {"cloud-write": {"variable": "write"}, "cloud-read": {"variable": "read"}}
    note_in_place_of_ansible(box, job, action)
    changes = action in ("apply", "destroy")
    job.build(
        "UNSTABLE" if changes else "SUCCESS", **({} if action == "timer" else {"ACTION": action, "started_by": "kim"})
    )

    full = ("write" if "cloud-write" in options else "", "deploy" if "wrapper" in options else "")
    lesser = ("read" if "cloud-read" in options else "", "")
    wanted = {(kind, "plan", *lesser) for kind in ("other branch", "tag", "pull request", "fork")}
    for kind in ("no branches", "primary"):
        if changes:
            wanted |= {(kind, "plan", *full), (kind, "apply", *full)}
        else:
            wanted |= {(kind, "plan", *(lesser if any(lesser) else full))}
    assert {tuple(line.split(";")) for line in (box.root / "seen").read_text().splitlines()} == wanted


def test_the_manual_has_examples_and_pins_the_library():
    assert len(OF_MANUAL) >= 3 and re.search(r"identifier: 'tfgate@v\d", (REPO / "docs/jenkins.md").read_text())


def test_empty_approvers_are_refused_before_anything_runs(box):
    given = ["approvers: ['']", "approvers: []", "approvers: env.UNSET", "environments: [[name: 'a', approvers: ' ']]"]
    tries = "".join(f"try {{ tfgatePipeline({o}) }} catch (IOException e) {{ echo e.message }}\n" for o in given)
    box.write("project/Jenkinsfile", LIBRARY + tries)
    build = Job(box, box.project).build()
    assert build.log.count("approvers is empty") == len(given) and not build.stages


def test_a_global_stack_needs_every_environments_approvers_once_with_a_kept_plan_too(box):
    box.write("project/dns/main.tf", TWO)
    box.write("project/app/main.tf", ONE)
    stacks = {"dns": {"path": "dns", "scope": "global"}, "app": {"path": "app"}}
    box.deploy(stacks, "project/deployment.yml", environments={"dev": {}, "prod": {}})
    environments = "environments: [[name: 'dev', approvers: ['developers']], 'prod']"
    job = adopter(
        box, f"deployment: 'deployment.yml', approvers: ['leads'], {environments}, planStore: '{box.temp}/kept'"
    )
    job.build()
    build = job.build(ACTION="apply", PLAN_BUILD="1")
    assert [question["submitter"] for question in build.inputs] == ["developers", "leads", "leads"]
    assert len({question["id"] for question in build.inputs}) == 3 and box.resources(
        "state/d/prod/app/terraform.tfstate"
    )
    box.write("project/dns/main.tf", ONE)
    box.commit(box.project)
    build = job.build(ACTION="apply")
    assert [question["submitter"] for question in build.inputs] == ["developers", "leads"]
    assert "serves dev, prod" in build.inputs[1]["message"] and box.resources("state/d/dns/terraform.tfstate") == ["a"]


def test_an_unstable_test_ends_the_promotion(box):
    job = adopter(box, "environments: [[name: 'dev', test: { outputs -> unstable 'failed' }], 'prod']", ONLY_AN_OUTPUT)
    assert job.build("UNSTABLE", ACTION="apply").stages[-1] == "Test (dev)"


def test_only_our_tasks_show_a_diff_and_any_tasks_change_is_drift(box, ansible):
    box.env["PATH"] = f"{PLAYBOOK_COMMANDS[ansible].parent}:{box.env['PATH']}"
    target = box.write("app.conf", "old")
    job = adopter(box, "drift: true", ONLY_AN_OUTPUT, [TASK, {"copy": {"dest": str(target), "content": "HUSH"}}])
    log = job.build(ACTION="apply").log
    assert '+ size = "small"' in log and "HUSH" not in log
    job.build("SUCCESS")
    target.write_text("by hand")
    job.build("UNSTABLE")
