"""Jenkins for a team: earlier plans, pull requests, promotion and four eyes."""

import json

import pytest
from support.gitea import gitea
from support.jenkins import LIBRARY, ONLY_AN_OUTPUT, TASK, adopter, state_outputs
from support.projects import DOWNSTREAM, UPSTREAM
from support.sandbox import MODULE

SERVER = ONLY_AN_OUTPUT + 'resource "terraform_data" "a" { input = var.size }\n'
STATE = "state/local.tfstate"
NO_HUGE_SIZE = 'output "fits" { value = var.size == "huge" ? file("missing") : "yes" }\n'


def test_an_earlier_plan_is_applied_once_on_its_commit_unless_it_is_stale_or_expired(box):
    store = box.root / "plans"
    job = adopter(box, f"planStore: '{store}', parameters: [SIZE: 'small']", SERVER)
    planned_commit = box.commit(box.project)
    assert "PLAN_BUILD=1" in job.build(SIZE="first").log
    job.build(SIZE="second")
    kept = store / "state/1/plan"
    assert kept.stat().st_mode & 0o777 == 0o700

    box.write("project/newer.tf", 'resource "terraform_data" "newer" {}')
    box.commit(box.project)
    build = job.build(ACTION="apply", PLAN_BUILD="1", SIZE="ignored")
    assert f"Commit: {planned_commit}, planned by build 1." in build.inputs[0]["message"]
    assert "first" in (build.folder / "archive/report-plan-1/index.html").read_text()
    assert box.resources(STATE) == ["a"] and state_outputs(box) == {"size": "first"}
    assert not (kept / "files").exists() and not job.leftovers()

    build = job.build("FAILURE", ACTION="apply", PLAN_BUILD="#1")
    assert "is spent: build 3 took it; run a plan build again" in build.log and not build.inputs
    log = job.build("FAILURE", ACTION="apply", PLAN_BUILD="2").log
    assert "since build 3 has applied after it" in log and state_outputs(box) == {"size": "first"}

    (kept / "spent").unlink()
    (kept / "kept.json").write_text(json.dumps({"version": 1, "expires": "2020-01-01T00:00:00Z"}))
    assert "expired at 2020-01-01" in job.build("FAILURE", ACTION="apply", PLAN_BUILD="1").log and not kept.exists()
    assert "goes with the action apply" in job.build("FAILURE", ACTION="destroy", PLAN_BUILD="1").log


def test_later_rounds_stay_on_the_commit_of_the_earlier_plan(box):
    box.write("project/up/main.tf", UPSTREAM)
    box.write("project/down/main.tf", DOWNSTREAM)
    down = {"path": "down", "inputs": {"upstream": "up.outputs.id"}}
    box.deploy({"up": {"path": "up"}, "down": down}, "project/deployment.yml")
    job = adopter(box, f"planStore: '{box.root}/plans', deployment: 'deployment.yml'")
    job.build()
    box.write("project/down/newer.tf", 'resource "terraform_data" "newer" {}')
    box.commit(box.project)
    first, second = job.build(ACTION="apply", PLAN_BUILD="1").inputs
    assert first["id"] != second["id"] and box.resources("state/d/down/terraform.tfstate") == ["b"]


def test_other_branches_and_pull_requests_only_plan(box):
    def binding(name):
        return f"[string(credentialsId: '{name}', variable: 'WHO')]"

    options = f"applyBranches: ['main', 'release/*'], credentials: {binding('w')}, planCredentials: {binding('r')}"
    note = {"shell": f"echo $WHO >>{box.root}/who", "check_mode": False, "changed_when": False}
    job = adopter(box, options, SERVER, [note, TASK])
    job.credentials = {"w": {"variable": "writer"}, "r": {"variable": "reader"}}
    always = job.env
    for env, reason in (
        ({"BRANCH_NAME": "main", "CHANGE_ID": "7"}, "it is of a pull request"),
        ({"BRANCH_NAME": "not-main"}, "its branch 'not-main' is not among applyBranches"),
    ):
        job.env = always | env
        build = job.build("UNSTABLE", ACTION="apply")
        assert reason in build.log and not build.inputs and box.resources(STATE) == []
    job.env = always | {"BRANCH_NAME": "release/1.x"}
    job.build(ACTION="apply")
    assert (box.root / "who").read_text().split() == ["reader", "reader", "writer", "writer"]


def test_four_eyes_need_another_person_than_the_one_who_started_it_by_any_job(box):
    job = adopter(box, "fourEyes: true", SERVER)
    build = job.build("FAILURE", ACTION="apply", started_upstream_by="Alex", approvers=["alex"])
    assert "alex cannot approve" in build.log and box.resources(STATE) == []
    build = job.build(ACTION="apply", started_by="Alex", approvers=["alex", "kim"])
    assert build.description.endswith("approved by kim") and box.resources(STATE) == ["a"]


@pytest.mark.parametrize(("wanted", "result"), [("dev", "SUCCESS"), ("something else", "FAILURE")])
def test_one_commit_goes_through_each_environment_with_a_test_between(box, wanted, result):
    task = {MODULE: TASK[MODULE] | {"variables": {"size": "{{ tf_environment }}"}}}
    test = f"{{ outputs -> sh 'test -e site.yml'; if (outputs.size != '{wanted}') error 'the test failed' }}"
    environments = f"[[name: 'dev', test: {test}], [name: 'prod', approvers: ['leads']]]"
    job = adopter(box, f"environments: {environments}, approvers: ['team']", SERVER, [task])
    commit = box.commit(box.project)
    newer = f"cd {box.project} && echo broken >>main.tf && git -c user.name=t -c user.email=t@t commit -qam later"
    build = job.build(result, ACTION="apply", meanwhile=newer)
    assert state_outputs(box, "dev/local") == {"size": "dev"} and "Test (dev)" in build.stages and not job.leftovers()
    if result == "FAILURE":
        assert "the test failed" in build.log and build.stages[-1] == "Test (dev)"
        return
    assert [question["submitter"] for question in build.inputs] == ["team", "leads"]
    link = "http://127.0.0.1/job/infra/job/deploy/1/artifact/report-prod-1/index.html"
    assert build.inputs[1]["message"].endswith(f"Environment: prod. Commit: {commit}. Report: {link}")
    assert (build.folder / "archive/report-prod-1/index.html").exists()
    assert state_outputs(box, "prod/local") == {"size": "prod"}


def test_the_steps_take_a_wrapper_and_a_timeout_and_give_the_outputs(box):
    box.write("project/s/main.tf", """
        variable "region" {}
        output "where" { value = { regions = [var.region] } }
        output "pw" {
          value     = "HUSH-value"
          sensitive = true
        }""")  # fmt: skip
    box.deploy({"s": {"path": "s"}}, "project/deployment.yml", environments={"dev": {}, "prod": {}})
    job = adopter(box, "")
    box.write("project/Jenkinsfile", LIBRARY + """
        def plan = null
        node('') {
            plan = tfgatePlan(action: 'apply', deployment: 'deployment.yml', environment: 'dev',
                wrapper: { body -> withEnv(['TF_VAR_region=north']) { body() } })
        }
        plan = tfgateApprove(plan: plan)
        node('') { echo "Got ${tfgateApply(plan: plan, timeoutMinutes: 5)}" }""")  # fmt: skip
    box.commit(box.project)
    build = job.build()
    assert "Got [dev/s:[where:[regions:[north]]]]" in build.log and "HUSH" not in build.log
    limits = [command["timeout"] for command in build.commands if command["script"].startswith("ansible-playbook")]
    assert limits == [None, {"time": 5, "unit": "MINUTES"}]
    assert f"approved plan {build.inputs[0]['id'].rpartition('-')[2]}" in build.log


def test_a_pull_request_gets_one_comment_and_a_status_and_a_forge_that_is_down_only_warns(box):
    with gitea() as server:
        pull = server.pull_request()
        box.run("git", "clone", "-q", "-b", "change", pull.clone_url, box.project)
        forge = f"[forge: 'gitea', api: '{server.url}', repo: '{pull.repo}', credentialsId: 'forge']"
        # The commit that adopter makes stands for Jenkins's local merge: the pull request's head is its parent.
        job = adopter(box, f"comment: {forge}, parameters: [SIZE: 'small']", SERVER + NO_HUGE_SIZE)
        job.credentials, job.env["CHANGE_ID"] = {"forge": {"variable": server.token}}, str(pull.number)
        assert server.token not in job.build(SIZE="@everyone").log
        (comment,) = pull.comments()
        assert "terraform_data.a" in comment["body"] and "everyone" in comment["body"]
        assert "@everyone" not in comment["body"]

        job.build("FAILURE", SIZE="huge")
        (edited,) = pull.comments()
        assert edited["id"] == comment["id"] and "The dry run failed" in edited["body"]
        assert [status["status"] for status in pull.statuses()] == ["success", "failure"]
    assert "warning" in job.build().log
