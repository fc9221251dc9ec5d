"""The real Jenkinsfile and steps, in the harness, with real Ansible and Terraform."""

import pytest
from support.jenkins import ONLY_AN_OUTPUT, TASK, Job, adopter, state_outputs
from support.sandbox import MODULE
from support.tools import PLAYBOOK_COMMANDS

ALL_STAGES = ["Checkout", "Dry Run", "User Approval", "Apply"]
STATE = "state/local.tfstate"


@pytest.fixture
def job(box):
    return Job(box, box.clone())


def test_the_first_build_only_plans(box, job):
    build = job.build()
    assert build.stages == ALL_STAGES[:2] and build.agents == 2 and box.resources(STATE) == []
    assert build.description == "plan: 2 to add, 0 to change, 0 to destroy"
    assert "terraform_data.instance will be created" in build.log
    archived = sorted(str(path.relative_to(build.folder)) for path in build.folder.glob("archive/*/*"))
    assert archived == ["archive/report-plan-1/index.html", "archive/report-plan-1/page.css"]
    assert "disableRestartFromStage" in build.properties and not job.leftovers()


def test_approve_then_plan_then_nothing_to_change_then_destroy(box, job):
    newer_commit = f"cd {job.repository} && git rm -q site.yml && git -c user.name=t -c user.email=t@t commit -qm gone"
    build = job.build(ACTION="apply", meanwhile=newer_commit)
    box.run("git", "reset", "-q", "--hard", "HEAD~", cwd=job.repository)
    assert build.stages == ALL_STAGES and box.resources(STATE) == ["instance", "network"]
    (question,) = build.inputs
    assert question["message"].startswith("Apply: 2 to add, 0 to change, 0 to destroy? It starts a new state. Commit:")
    assert question["timeout"] == {"time": 60, "unit": "MINUTES"} and not question["agent"]
    assert build.description.endswith("approved by approver-1") and not job.leftovers()
    assert "admin_password = (sensitive value)" in build.log and state_outputs(box)["admin_password"] not in build.log

    build = job.build(ACTION="plan", REGION="eu-west-1", INSTANCE_NAME="<script>")
    page = (build.folder / "archive/report-plan-1/index.html").read_text()
    assert '<tr class="replace">' in page and "&lt;script&gt;" in page and "<script" not in page
    assert "style=" not in page and state_outputs(box)["admin_password"] not in page
    assert not build.inputs and state_outputs(box)["instance_name"] == "demo"

    build = job.build(ACTION="apply")
    assert build.stages == ALL_STAGES[:2] and build.description == "apply: no changes"
    assert "the playbook did not run for real" in build.log

    build = job.build(ACTION="destroy")
    assert build.inputs[0]["message"].startswith("Destroy: 0 to add, 0 to change, 2 to destroy?")
    assert box.resources(STATE) == []


@pytest.mark.parametrize("answer", ["reject", "timeout"])
def test_no_approval_applies_nothing(box, job, answer):
    build = job.build("ABORTED", ACTION="apply", answer=answer)
    assert build.stages == ALL_STAGES[:3] and box.resources(STATE) == [] and not job.leftovers()


def test_a_plan_that_was_tampered_with_is_refused(box, job):
    tamper = (
        "cd stashes/tfgate-plan-plan-1 && mkdir x && tar -xzf .tfgate.tgz -C x && "
        "echo >>x/.tfgate/approval/plan && tar -czf .tfgate.tgz -C x . && rm -rf x"
    )
    build = job.build("FAILURE", ACTION="apply", meanwhile=tamper)
    assert "is not the approved plan" in build.log and box.resources(STATE) == []


def test_a_stale_plan_fails_with_advice_and_leaves_nothing(box, job):
    rival = f"cd {job.repository} && ansible-playbook site.yml -e instance_name=rival -e tf_state_dir={job.state_dir}"
    build = job.build("FAILURE", ACTION="apply", meanwhile=rival)
    assert "is stale" in build.log and "plan again" in build.log
    assert state_outputs(box)["instance_name"] == "rival" and not job.leftovers()


def test_hostile_text_arrives_as_typed(box, job, ansible):
    box.env["PATH"] = f"{PLAYBOOK_COMMANDS[ansible].parent}:{box.env['PATH']}"
    text = """a b;c $HOME $(id) `id` 'x' "y" \\n {{ 7*7 }} {% raw %} ${var.region} é😀"""
    build = job.build(ACTION="apply", INSTANCE_NAME=text)
    assert state_outputs(box)["instance_name"] == text
    assert not any("a b;c" in command["script"] for command in build.commands)


@pytest.mark.parametrize("name", ["PROVIDER", "REGION", "ACTION"])
def test_parameters_are_validated(job, name):
    build = job.build("FAILURE", **{name: "../x"})
    assert f"{name.lower()} must be" in build.log.lower() and "ansible-playbook" not in build.log


def test_another_repository_with_credentials_providers_and_drift(box):
    main = """
        variable "token" { sensitive = true }
        resource "null_resource" "a" {
          triggers = { token = var.token }
          provisioner "local-exec" { command = "test -e built-while-planning" }
        }"""
    options = (
        "parameters: [SIZE: ['small', 'large']], approvers: ['a', 'b'], drift: true, schedule: 'H 6 * * *', "
        "credentials: [string(credentialsId: 'api', variable: 'TF_VAR_token')]"
    )
    building = {"command": "touch built-while-planning", "when": "ansible_check_mode", "check_mode": False}
    job = adopter(box, options, ONLY_AN_OUTPUT + main, [building | {"changed_when": False}, TASK])
    job.credentials = {"api": {"variable": "MARKED-token"}}

    build = job.build(ACTION="apply")
    assert build.stages == ALL_STAGES and build.triggers == ["H 6 * * *"] and box.resources(STATE) == ["a"]
    assert build.inputs[0]["submitter"] == "a,b" and not build.inputs[0]["credentials"]
    assert [c["script"].split()[0] for c in build.commands if c["credentials"]] == ["ansible-playbook"] * 2
    assert "MARKED" not in build.log + (build.folder / "archive/report-plan-1/index.html").read_text()
    assert job.build("SUCCESS").description == "plan: no changes"
    assert job.build("UNSTABLE", SIZE="large").description.endswith("0 to destroy, outputs change")
    assert job.build(ACTION="apply", SIZE="large").inputs and state_outputs(box) == {"size": "large"}


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([TASK | {"check_mode": False}], "nothing is approved yet"),
        ([{MODULE: TASK[MODULE] | {"state": "absent"}}], "must take its state from tf_state"),
        ([{MODULE: TASK[MODULE] | {"backend_config": {}}}], "which the next build may lack"),
    ],
)
def test_a_playbook_cannot_get_around_the_approval(box, tasks, message):
    build = adopter(box, "", ONLY_AN_OUTPUT, tasks).build("FAILURE", ACTION="apply")
    assert message in build.log and not build.inputs and not (box.root / STATE).exists()


@pytest.mark.parametrize(
    ("code", "violation"),
    [
        ("cleanWs()", "unknown step cleanWs"),
        ("sh 'true'", "ran with no agent"),
        ("new File('x')", "rejects new java.io.File"),
        ("groovy.json.JsonOutput.toJson([1])", "rejects toJson(List)"),
        ("[2, 1].sort { it }", "sort() is not known to work"),
        ("def found = 'a' =~ /a/", "Matcher is not serializable"),
        ("for (e in [a: 1]) { echo 'x' }", "for-in"),
        ("def lazy = [inner: new groovy.json.JsonSlurper().parseText('{}')]", "not serializable across a step"),
    ],
)
def test_the_harness_rejects_what_jenkins_would(box, code, violation):
    box.write("project/Jenkinsfile", code)
    run = Job(box, box.project).start()
    assert run.returncode != 0 and violation in run.stdout
