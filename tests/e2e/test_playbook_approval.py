"""One approval for a whole playbook, in rounds."""

import json
import re
import shutil

from support.jenkins import Job
from support.projects import DOWNSTREAM, LOCAL_BACKEND, ONE, UPSTREAM
from support.sandbox import MODULE
from support.tools import PLAYBOOK_COMMANDS, REPO

ALWAYS = 'resource "terraform_data" "always" { triggers_replace = timestamp() }\n'
ALWAYS += 'output "at" { value = terraform_data.always.id }\n'


def terraform(name, **options):
    backend = {"path": f"{{{{ tf_state_dir }}}}/{name}.tfstate"}
    return {MODULE: {"project_path": name, "backend_config": backend} | options, "register": name}


def note(box, text, **keywords):
    line = {"path": str(box.root / "configured"), "line": text, "create": True}
    return {"name": f"Configure {text.split()[0]}", "lineinfile": line} | keywords


def configured(box):
    path = box.root / "configured"
    return [line.split()[0] for line in path.read_text().splitlines()] if path.exists() else []


def site(box, network=UPSTREAM):
    """Network, configure, app, configure, with all that Ansible runs when a play fails or ends."""
    box.write("project/network/main.tf", network + LOCAL_BACKEND)
    box.write("project/app/main.tf", DOWNSTREAM + LOCAL_BACKEND)
    steps = [
        terraform("network"),
        note(box, "network {{ network.outputs.id.value }}", notify="Configure handler"),
        terraform("app", variables={"upstream": "{{ network.outputs.id.value }}"}),
        note(box, "app {{ app.outputs.seen.value }}"),
    ]
    block = {"block": steps, "rescue": [note(box, "rescue")], "always": [note(box, "always")]}
    play = {"hosts": "localhost", "gather_facts": False}
    later = play | {"tasks": [note(box, "later {{ app.outputs.seen.value }}")]}
    box.write("project/site.yml", [play | {"tasks": [block], "handlers": [note(box, "handler")]}, later])


def job_with(box, library):
    retriever = f"modernSCM(scm: [$class: 'GitSCMSource', remote: '{library}'], libraryPath: 'jenkins')"
    box.write("project/Jenkinsfile", f"library identifier: 'tfgate@main', retriever: {retriever}\n")
    with open(box.project / "Jenkinsfile", "a") as file:
        file.write("tfgatePipeline()\n")
    return box.commit(box.project), Job(box, box.project)


def test_network_configure_app_configure_through_jenkins(box):
    site(box, UPSTREAM + ALWAYS)
    commit, job = job_with(box, REPO)
    build = job.build(ACTION="apply", meanwhile=f"cat {box.root}/configured >>{box.root}/between || true")
    assert [re.split(" It starts| Commit", question["message"])[0] for question in build.inputs] == [
        "Apply: 3 to add, 0 to change, 0 to destroy? 1 more tasks or stacks follow, with an approval of their own.",
        "Apply: 1 to add, 0 to change, 0 to destroy?",
    ]
    assert (box.root / "between").read_text().split()[::2] == ["network"] and build.agents == 5
    assert configured(box) == ["network", "app", "always", "handler", "later"]
    network = json.loads((box.root / "state/network.tfstate").read_text())["outputs"]["id"]["value"]
    assert f"app {network}" in (box.root / "configured").read_text()
    page = (build.folder / "archive/report-plan-1/index.html").read_text()
    for said in (commit, "3 to add now, about 1 more in later rounds", "<li>Configure network (localhost)</li>"):
        assert said in page


class Pipeline:
    """What the library does around a playbook, without Jenkins."""

    def __init__(self, box, ansible="2.20"):
        self.box, self.ansible, self.folder = box, ansible, box.project / ".tfgate/approval"
        self.folder.mkdir(parents=True)
        box.env |= {"TFGATE_APPROVAL_DIR": str(self.folder), "ANSIBLE_CALLBACKS_ENABLED": "tfgate.terraform.pipeline"}

    def run(self, digest="", ok=True):
        (self.folder / "result.json").unlink(missing_ok=True)
        self.box.env["TFGATE_APPROVED_DIGEST"] = digest
        command = [PLAYBOOK_COMMANDS[self.ansible], "site.yml", "-e", f"tf_state_dir={self.box.root}/state"]
        self.log = self.box.run(*command, *([] if digest else ["--check"]), cwd=self.box.project, ok=ok).text
        return json.loads((self.folder / "result.json").read_text()) if ok else None


def test_the_play_stops_cleanly_on_the_oldest_ansible(box):
    site(box)
    pipeline = Pipeline(box, "2.15")
    planned = pipeline.run()
    assert planned["deferred"] == pipeline.run(planned["digest"])["deferred"] == ["app"]
    assert configured(box) == ["network"] and "failed=0" in pipeline.log and "unreachable=0" in pipeline.log


def test_independent_tasks_share_one_digest_and_no_other_task_applies(box):
    for name in ("a", "b"):
        box.write(f"project/{name}/main.tf", LOCAL_BACKEND + 'resource "terraform_data" "a" {}')
    looped = {MODULE: terraform("{{ item }}")[MODULE], "loop": ["a", "b"]}
    box.write("project/late/main.tf", ONE + LOCAL_BACKEND)
    late = terraform("late") | {"when": "not ansible_check_mode"}
    box.write("project/site.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": [looped, late]}])
    pipeline = Pipeline(box)
    planned = pipeline.run()
    assert planned["counts"].startswith("2 to add") and planned["deferred"] == []

    shutil.copy(pipeline.folder / "tasks.json", box.root)
    (pipeline.folder / "tasks.json").write_text((box.root / "tasks.json").read_text().replace("plan-2", "plan"))
    pipeline.run(planned["digest"], ok=False)
    assert "is not the approved plan" in pipeline.log and box.resources("state/a.tfstate") == []

    shutil.copy(box.root / "tasks.json", pipeline.folder)
    pipeline.run(planned["digest"], ok=False)
    assert "late has no approved plan" in pipeline.log
    assert [box.resources(f"state/{name}.tfstate") for name in ("a", "b", "late")] == [["a"], ["a"], []]
