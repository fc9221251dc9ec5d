"""Where a job's local state is, and what a build leaves behind."""

import re

from support import servers
from support.jenkins import ONLY_AN_OUTPUT, TASK, Job, adopter
from support.projects import ONE
from support.sandbox import MODULE

SERVER = ONLY_AN_OUTPUT + 'resource "terraform_data" "a" { input = var.size }\n'


def follow_advice(box, build):
    advice = re.findall(r'mkdir -p [^"\\\n]+', build.log)
    assert advice and not build.inputs
    for command in dict.fromkeys(advice):
        box.run("sh", "-c", command)


def test_a_state_needs_a_named_place_and_the_one_of_release_1_1_is_found(box):
    job = adopter(box, "", SERVER)
    job.env = {}
    old = job.home / "agent-a/.local/state/tfgate/infra/deploy"
    box.run("ansible-playbook", "site.yml", "-e", f"tf_state=present tf_state_dir={old}", cwd=box.project)
    log = job.build("FAILURE", ACTION="apply", agent="agent-a").log
    assert "TFGATE_STATE_DIR" in log and f"The job's state is in {old}" in log
    job.env = {"TFGATE_STATE_DIR": str(box.root / "shared")}
    follow_advice(box, job.build("FAILURE", ACTION="apply", agent="agent-a"))
    assert job.build(ACTION="apply").description == "apply: no changes"
    assert box.resources("shared/infra/deploy/local.tfstate") == ["a"]


def test_a_deployment_in_the_former_place_is_moved_with_its_ledger_and_shared_by_the_environments(box):
    box.write("project/s/main.tf", ONE)
    stacks = {"dns": {"path": "s", "scope": "global"}, "app": {"path": "s"}}
    box.deploy(stacks, "project/deployment.yml", environments={"dev": {}, "prod": {}})
    role = {"import_role": {"name": "tfgate.terraform.terraform_stacks"}}
    job = adopter(box, "environments: ['dev', 'prod'], vars: [terraform_stacks_src: 'deployment.yml']", tasks=[role])
    box.stacks(src=box.project / "deployment.yml", state_dir=box.root, work_dir=box.temp / "work")
    follow_advice(box, job.build("FAILURE"))
    assert job.build().description == "dev plan: no changes; prod plan: no changes"
    assert box.resources("state/d/dns/terraform.tfstate") == ["a"] and (box.root / "state/d.ledger.json").exists()


def test_an_agent_that_does_not_share_the_folder_is_refused(box):
    job = adopter(box, "", SERVER)
    job.build(ACTION="apply", agent="agent-a")
    job.build("FAILURE", ACTION="fails early")
    job.env["TFGATE_STATE_DIR"] = str(box.root / "on another disk")
    build = job.build("FAILURE", ACTION="apply", agent="agent-b")
    assert "was applied on the agent agent-a" in build.log and not build.inputs


def test_branches_share_a_state_so_the_later_plan_is_stale(box):
    main = adopter(box, "applyBranches: ['*'], parameters: [SIZE: 'small']", SERVER)
    release = Job(box, box.project)
    release.home = box.root / "release"
    main.env |= {"JOB_NAME": "state/main", "BRANCH_NAME": "main"}
    release.env |= {"JOB_NAME": "state/release%2F1", "BRANCH_NAME": "release/1"}
    rival = main.command(ACTION="apply", SIZE="of main")
    build = release.build("FAILURE", ACTION="apply", SIZE="of the release", meanwhile=rival)
    assert "is stale" in build.log and "of main" in (box.root / "state/local.tfstate").read_text()


def test_an_unsaved_state_stops_the_job_on_every_agent_until_it_is_pushed(box):
    backend = servers.HttpStates()
    with servers.http(backend) as url:
        task = {MODULE: TASK[MODULE] | {"backend_config": {"address": f"{url}/s", "retry_max": 0}}}
        job = adopter(box, "", SERVER.replace('"local"', '"http"'), [task])
        backend.refuse_writes = True
        job.build("FAILURE", ACTION="apply", agent="agent-a")
        backend.refuse_writes = False
        (left,) = job.leftovers()
        assert not (left / ".tfgate/approval").exists()
        for _ in range(2):
            build = job.build("FAILURE", ACTION="apply", agent="agent-b")
            assert "errored.tfstate on the agent agent-a" in build.log and not build.inputs
        box.cli("state", "push", "errored.tfstate", cwd=left)
        build = job.build(ACTION="apply", agent="agent-b")
    assert build.description == "apply: no changes" and build.variables["TFGATE_UNSAVED"] == "none"
