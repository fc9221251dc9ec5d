"""A folder in which a scenario takes five lines."""

import json
import os
import re
import shutil
import subprocess
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from .tools import BINARIES, DEFAULT_TOOL, PLAYBOOK_COMMANDS, REPO, base_environment, tfgate_binary

MODULE = "tfgate.terraform.terraform"
# Seconds after which a wait counts as a hang. No machine is that slow, even while it compiles with an empty cache.
HANG = 3600


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def changed(self):
        return sum(map(int, re.findall(r"\bchanged=(\d+)", self.stdout)))


def longer_and_longer(seconds):
    """Timeouts for a test in which Terraform must get somewhere first. If it has not, the test takes the next."""
    while seconds < HANG:
        yield seconds
        seconds *= 2
    raise AssertionError("no timeout was long enough")


def wait_for(condition, what):
    deadline = time.monotonic() + HANG
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def values(outputs):
    return {name: output.get("value") for name, output in outputs.items()}


def actions(result):
    return {resource["address"]: resource["action"] for resource in result["plan"]["resources"]}


class Sandbox:
    def __init__(self, root, tool=DEFAULT_TOOL):
        self.root, self.tool, self.binary = Path(root), tool, str(BINARIES[tool])
        self.project, self.temp = self.root / "project", self.root / "tmp"
        self.temp.mkdir(parents=True)
        self.env = base_environment() | {"TMPDIR": str(self.temp), "ANSIBLE_REMOTE_TMP": str(self.temp / "ansible")}

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(content) if isinstance(content, str) else yaml.dump(content, sort_keys=False))
        return path

    def script(self, name, body):
        path = self.write(name, "#!/bin/sh\n" + textwrap.dedent(body))
        path.chmod(0o755)
        return str(path)

    def main(self, text):
        self.write("project/main.tf", text)

    def run(self, *command, cwd=None, ok=True, **options):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=HANG,
            **options,
        )
        run = Run(done.returncode, done.stdout, done.stderr)
        assert ok is None or (run.code == 0) == ok, run.text
        return run

    def cli(self, *args, cwd=None, **options):
        """Plain Terraform in the project."""
        return self.run(self.binary, *args, cwd=cwd or self.project, **options).stdout

    def arguments_file(self, module, options, check=False):
        path = self.temp / f"arguments-{os.urandom(4).hex()}.json"
        envelope = {"_ansible_module_name": module, "_ansible_check_mode": check}
        path.write_text(json.dumps(envelope | options, default=str))
        return path

    def call(self, module, options, check=False, ok=True):
        """Runs the binary as Ansible would."""
        path = self.arguments_file(module, options, check)
        result = json.loads(self.run(tfgate_binary(), path).stdout)
        path.unlink()
        assert ok is None or result.get("failed", False) != ok, result.get("msg", result)
        return result

    def options(self, **options):
        return {"project_path": str(self.project), "binary_path": self.binary} | options

    def module(self, check=False, ok=True, **options):
        return self.call("terraform", self.options(**options), check, ok)

    def refusal(self, **options):
        return self.module(ok=False, **options)["msg"]

    def stacks(self, check=False, ok=True, **options):
        """Runs deployment.yml, without Jinja."""
        options = {"src": str(self.root / "deployment.yml"), "binary_path": self.binary} | options
        return self.call("terraform_stacks", options, check, ok)

    def approve(self, planned, **options):
        """Applies the round that this result planned."""
        return self.stacks(**{"plan_dir": "plans", "plan_digest": planned["digest"]} | options)

    def deploy(self, stacks, name="deployment.yml", **top):
        """Writes the deployment named "d"."""
        return self.write(name, {"name": "d", "stacks": stacks} | top)

    def stack_state(self, stack):
        """The state of a stack with no backend, in the deployment named "d"."""
        path = self.root / f".tfgate/state/d/{stack}/terraform.tfstate"
        return path.read_text() if path.exists() else ""

    def play(self, name, *flags, ansible="2.20", ok=True, **variables):
        """Runs one of the project's playbooks."""
        extra = json.dumps(variables, default=str)
        return self.run(PLAYBOOK_COMMANDS[ansible], REPO / f"playbooks/{name}.yml", "-e", extra, *flags, ok=ok)

    def playbook_file(self, tasks, **play):
        play = {"hosts": "localhost", "connection": "local", "gather_facts": False} | play
        body = yaml.dump([play], sort_keys=False) + "  tasks:\n"
        tasks = textwrap.dedent(tasks) if isinstance(tasks, str) else yaml.dump(tasks, sort_keys=False)
        return self.write("playbook.yml", body + textwrap.indent(tasks, "    "))

    def playbook(self, tasks, *flags, ansible="2.20", ok=True, **play):
        return self.run(PLAYBOOK_COMMANDS[ansible], self.playbook_file(tasks, **play), *flags, ok=ok)

    def inventory(self, source, *flags, ansible="2.20", ok=True):
        """Lists an inventory file. After a failure it gives the message."""
        command = PLAYBOOK_COMMANDS[ansible].with_name("ansible-inventory")
        run = self.run(command, "-i", self.write("hosts.yml", source), "--list", *flags, ok=ok)
        if not ok:
            return " ".join(run.stderr.split())
        return json.loads(run.stdout, object_hook=lambda entries: entries.get("__ansible_unsafe", entries))

    def command(self, name, *args, ok=True):
        """Runs a command of tfgate's on deployment.yml."""
        return self.run(tfgate_binary(), name, "deployment.yml", "--binary", self.binary, *args, ok=ok)

    def resources(self, state="project/terraform.tfstate"):
        path = self.root / state
        content = path.read_text() if path.exists() else ""
        return resource_names(content)

    def count_processes(self):
        """Makes the binary log its commands. Returns a function that takes the log."""
        log = self.root / "commands.log"
        self.binary = self.script(f"bin/{self.tool}", f'echo "$1" >>{log}\nexec {self.binary} "$@"\n')

        def take():
            commands = log.read_text().split() if log.exists() else []
            log.unlink(missing_ok=True)
            return commands

        return take

    def clone(self, name="clone"):
        """A git repository with the working tree's files, as a fresh clone has them."""
        target = self.root / name
        listed = self.run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPO).stdout
        for file in filter(None, listed.split("\0")):
            if os.path.lexists(REPO / file):
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(REPO / file, target / file, follow_symlinks=False)
        self.commit(target)
        self.env.pop("ANSIBLE_COLLECTIONS_PATH", None)
        return target

    def commit(self, folder, *flags):
        self.run("git", "init", "-q", "-b", "main", cwd=folder)
        self.run("git", "add", "-A", cwd=folder)
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        self.run("git", *identity, "commit", "-q", "--allow-empty", "-m", "change", *flags, cwd=folder)
        return self.run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()


def resource_names(state_text):
    resources = json.loads(state_text or "{}").get("resources", [])
    return sorted(resource["name"] for resource in resources if resource["instances"])


def statuses(result):
    return {name: stack["status"] for name, stack in result["stacks"].items()}
