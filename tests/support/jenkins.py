"""A Jenkins job, built by the harness in tests/jenkins."""

import functools
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from .projects import LOCAL_BACKEND
from .sandbox import HANG, MODULE
from .tools import REPO, TOOLS


@functools.cache
def groovy_environment():
    java_home = os.environ.get("JAVA_HOME") or str(Path(shutil.which("java")).resolve().parents[1])
    return os.environ | {"JAVA_HOME": java_home, "JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}


@functools.cache
def harness_classes():
    sources = sorted((REPO / "tests/jenkins").glob("*.groovy"))
    classes = TOOLS / ("harness-" + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12])
    if not classes.exists():
        fresh = tempfile.mkdtemp(dir=TOOLS)
        subprocess.run(["groovyc", "-d", fresh, *sources], env=groovy_environment(), check=True)
        if not classes.exists():
            os.rename(fresh, classes)
    return classes


class Job:
    def __init__(self, box, repository):
        self.box, self.repository, self.number = box, repository, 0
        self.home, self.state_dir = box.root / "jenkins", box.root / "state"
        # A job's states are in a folder of its name.
        self.credentials, self.env = {}, {"TFGATE_STATE_DIR": str(box.root), "JOB_NAME": self.state_dir.name}

    def command(self, **given):
        """Gives the shell command of the next build. Names in upper case are its parameters."""
        self.number += 1
        scenario = {
            "home": str(self.home),
            "repository": str(self.repository),
            "number": self.number,
            "env": self.box.env | self.env,
            "credentials": self.credentials,
            "parameters": {name: value for name, value in given.items() if name.isupper()},
            "answer": "approve",
            "approvers": ["approver-1"],
        } | {name: value for name, value in given.items() if not name.isupper()}
        path = self.box.write(f"{self.home.name}-scenario.json", json.dumps(scenario))
        java = [f"{name}={groovy_environment()[name]}" for name in ("JAVA_HOME", "JAVA_OPTS")]
        return shlex.join(["env", *java, "groovy", "-cp", str(harness_classes()), "-e", "Build.main(args)", str(path)])

    def start(self, **given):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(shlex.split(self.command(**given)), text=True, timeout=HANG, **pipes)

    def build(self, result="SUCCESS", **scenario):
        run = self.start(**scenario)
        assert run.returncode == 0, run.stdout
        folder = self.home / "builds" / str(self.number)
        build = SimpleNamespace(log=run.stdout, folder=folder, **json.loads((folder / "record.json").read_text()))
        assert build.result == result, run.stdout
        return build

    def leftovers(self):
        """The folders of plans and applies that are still on the agents."""
        return [path for path in self.home.glob("agent-*/*/tfgate-work-*") if not path.name.endswith("@tmp")]


LIBRARY = (
    f"library identifier: 'tfgate@main', retriever: modernSCM(scm: [$class: 'GitSCMSource', remote: '{REPO}'], "
    "libraryPath: 'jenkins')\n"
)
TASK = {
    MODULE: {
        "project_path": ".",
        "state": "{{ tf_state }}",
        "backend_config": {"path": "{{ tf_state_dir }}/local.tfstate"},
        "variables": {"size": "{{ size | default('small') }}"},
    }
}
ONLY_AN_OUTPUT = LOCAL_BACKEND + 'variable "size" {}\noutput "size" { value = var.size }\n'


def adopter(box, options, main="", tasks=None):
    """Another repository, with its own playbook."""
    box.main(main)
    box.write("project/Jenkinsfile", LIBRARY + f"tfgatePipeline({options})\n")
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks or [TASK]}
    box.write("project/site.yml", [play])
    box.commit(box.project)
    return Job(box, box.project)


def state_outputs(box, name="local"):
    outputs = json.loads((box.root / f"state/{name}.tfstate").read_text())["outputs"]
    return {name: output["value"] for name, output in outputs.items()}
