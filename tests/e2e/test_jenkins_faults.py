"""Builds that must not end green, or must not lose anything."""

import json
import re
import shutil
import sys

import pytest
from support.jenkins import LIBRARY, ONLY_AN_OUTPUT, TASK, Job, adopter, state_outputs
from support.projects import DOWNSTREAM
from support.sandbox import MODULE
from support.tools import REPO

SERVER = ONLY_AN_OUTPUT + 'resource "terraform_data" "a" { input = var.size }\n'
STATE = "state/local.tfstate"
CANDIDATES = """
from ansible.constants import INTERNAL_STATIC_VARS
from ansible.vars.reserved import get_reserved_names
print(*get_reserved_names(), *INTERNAL_STATIC_VARS, "ansible_check_mode", "ansible_play_name", "ansible_search_path")
"""


def test_every_name_whose_value_does_not_reach_a_playbook_is_refused(box, ansible):
    names = sorted(set(box.run(sys.executable, "-c", CANDIDATES).stdout.split()))
    tasks = [{"name": f"of {name}", "debug": {"msg": f"{{{{ {name} }}}}"}, "ignore_errors": True} for name in names]
    box.write("roles/r/tasks/main.yml", tasks)
    given = json.dumps(dict.fromkeys(names, "MINE"))
    printed = box.playbook([], "-e", given, ansible=ansible, roles=["r"]).stdout.split("TASK [r : of ")[1:]
    lost = {block.partition("]")[0] for block in printed if '"msg": "MINE"' not in block}
    box.write("project/Jenkinsfile", LIBRARY + f"echo 'Refused: ' + {names}.findAll {{ tfgateSupport.isReserved(it) }}")
    refused = set(re.findall(r"\w+", Job(box, box.project).build().log.partition("Refused: ")[2]))
    assert "environment" in lost and lost <= refused and not {"name", "port", "tags", "namespace"} & refused


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("parameters: [ENVIRONMENT: 'dev']", "name it TARGET_ENVIRONMENT"),
        ("parameters: [SIZE: 'a', size: 'b']", "cannot be named size"),
        ("vars: [groups: 'a']", "name it target_groups"),
    ],
)
def test_a_reserved_name_is_refused_with_another(box, options, message):
    build = adopter(box, options, SERVER).build("FAILURE", ACTION="apply")
    assert message in build.log and "ansible-playbook" not in build.log


def test_a_bound_value_is_a_secret_even_if_the_agent_has_that_variable_too(box):
    main = SERVER + 'variable "dsn" {}\nresource "terraform_data" "b" { input = var.dsn }\n'
    main += 'output "url" { value = "db://${var.dsn}" }'
    job = adopter(box, "credentials: [string(credentialsId: 'db', variable: 'TF_VAR_dsn')]", main)
    job.credentials, job.env["TF_VAR_dsn"] = {"db": {"variable": "HUSH-bound"}}, "the agent's"
    build = job.build(ACTION="apply")
    page = (build.folder / "archive/report-plan-1/index.html").read_text()
    assert "url = db://(sensitive value)" in build.log and "HUSH" not in build.log + page and "small" in page
    assert state_outputs(box)["url"] == "db://HUSH-bound"


def test_a_rerun_finishes_what_came_after_terraform(box):
    target = box.root / "host/configured"
    configure = {"copy": {"dest": str(target), "src": "main.tf"}}
    failing = {"fail": {}, "when": f"not ansible_check_mode and '{target.parent}' is not exists"}
    job = adopter(box, "", SERVER, [TASK, {"add_host": {"name": "web"}}, failing, configure])
    job.build("FAILURE", ACTION="apply", agent="agent-x")
    target.parent.mkdir()
    build = job.build(ACTION="apply", agent="agent-x")
    assert "Apply: no changes? The playbook's other tasks will run." in build.inputs[0]["message"] and target.exists()
    assert not job.leftovers()
    assert not job.build(ACTION="apply").inputs


def test_what_a_dry_run_skips_is_approved_and_run_in_a_folder_that_keeps_its_name(box):
    task = {MODULE: TASK[MODULE] | {"variables": {"size": "{{ playbook_dir }}"}}}
    job = adopter(box, "", SERVER, [task, {"shell": f"echo ran >>{box.root}/runs"}])
    job.build(ACTION="apply", agent="agent-x")
    assert job.build(ACTION="apply", agent="agent-x").description.startswith("apply: no changes; approved")
    assert (box.root / "runs").read_text().split() == ["ran", "ran"]


def test_rounds_that_make_no_headway_end(box):
    counter = box.write("counter", "x")
    box.write("project/up/main.tf", f"""
        variable "now" {{}}
        output "id" {{ value = var.now }}
        resource "terraform_data" "bump" {{
          triggers_replace = var.now
          provisioner "local-exec" {{ command = "printf x >>{counter}" }}
        }}""")  # fmt: skip
    box.write("project/down/main.tf", DOWNSTREAM)
    up = {"path": "up", "variables": {"now": f'{{{{ lookup("file", "{counter}") }}}}'}}
    box.deploy({"up": up, "down": {"path": "down", "inputs": {"upstream": "up.outputs.id"}}}, "project/deployment.yml")
    build = adopter(box, "deployment: 'deployment.yml'").build("FAILURE", ACTION="apply")
    assert "After 5 rounds these still wait: down" in build.log and len(build.inputs) == 5


def test_a_tasks_own_plan_is_not_replaced(box):
    box.write("project/earlier.tfplan", "a plan")
    job = adopter(box, "", SERVER, [{MODULE: TASK[MODULE] | {"plan_file": "earlier.tfplan"}}])
    build = job.build("FAILURE", ACTION="apply")
    assert "the pipeline applies only a plan of its own" in build.log and not build.inputs


def test_the_jobs_own_triggers_and_properties_stay(box):
    assert "pipelineTriggers" not in adopter(box, "").build("FAILURE", ACTION="none").properties
    options = "triggers: [pollSCM('H * * * *')], schedule: 'H 6 * * *', properties: [buildDiscarder(logRotator())]"
    build = adopter(box, options).build("FAILURE", ACTION="none")
    assert "buildDiscarder" in build.properties and build.triggers == ["H * * * *", "H 6 * * *"]


def test_busybox_and_the_repositorys_own_collections_path(box):
    box.write("project/ansible.cfg", f"[defaults]\ncollections_path = vendor:{REPO}/collections\n")
    role = "project/vendor/ansible_collections/our/own/roles/hello/tasks/main.yml"
    box.write(role, [{"debug": {"msg": "from our own collection"}}])
    box.write("project/-a name\nin two lines", "kept")
    (box.project / "link").symlink_to("-a name\nin two lines")
    read = {"assert": {"that": "'link' is link and lookup('file', 'link') == 'kept'"}}
    job = adopter(box, "", SERVER, [{"include_role": {"name": "our.own.hello"}}, read, TASK])
    del box.env["ANSIBLE_COLLECTIONS_PATH"]
    (box.root / "busybox").mkdir()
    for name in ("tar", "find", "env", "mv", "cp"):
        (box.root / "busybox" / name).symlink_to(shutil.which("busybox"))
    job.env["PATH"] = f"{box.root}/busybox:{box.env['PATH']}"
    assert "from our own collection" in job.build(ACTION="apply").log and box.resources(STATE) == ["a"]


@pytest.mark.parametrize(
    ("main", "more", "questions"),
    [
        (SERVER + "broken", {}, 0),
        (SERVER, {"no_such_option": True}, 0),
        (SERVER + 'resource "terraform_data" "b" {\n provisioner "local-exec" { command = "false" }\n}', {}, 1),
    ],
)
def test_a_rescued_task_fails_the_build(box, main, more, questions):
    block = {"block": [{"name": "Provision", MODULE: TASK[MODULE] | more}], "rescue": [{"debug": {}}]}
    build = adopter(box, "", main, [block]).build("FAILURE", ACTION="apply")
    assert "went on after a tfgate task had failed: Provision" in build.log and len(build.inputs) == questions


def test_after_an_abort_the_build_ends_only_once_the_state_is_saved(box):
    signal = box.root / "applying"
    slow = f'resource "terraform_data" "slow" {{\n depends_on = [terraform_data.a]\n provisioner "local-exec" {{ command = "touch {signal}; sleep 60" }}\n}}'  # noqa: E501
    job = adopter(box, "", SERVER + slow)
    # Terraform has not ended before its wrapper has.
    box.script("bin/terraform", f"""
        {box.binary} "$@" & trap 'kill -INT $!; wait $!; sleep 3; touch {box.root}/ended; exit 1' INT; wait $!
        """)  # fmt: skip
    job.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"
    build = job.build("ABORTED", ACTION="apply", abort_at=str(signal))
    assert (box.root / "ended").stat().st_mtime <= (build.folder / "record.json").stat().st_mtime
    assert "a" in box.resources(STATE) and not job.leftovers()


def test_a_state_that_an_earlier_apply_could_not_save_stops_the_next_build(box):
    stranded = box.write("jenkins/agent-x/work space/tfgate-work-plan/infra/errored.tfstate", "{}")
    build = adopter(box, "", SERVER).build("FAILURE", ACTION="apply", agent="agent-x")
    assert f"Push {stranded}" in build.log and stranded.exists()
