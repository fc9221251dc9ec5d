"""Each way in which a run gets stopped, done to real processes."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from .sandbox import HANG, longer_and_longer, wait_for
from .tools import PLAYBOOK_COMMANDS, tfgate_binary

COOKIE = "JENKINS_NODE_COOKIE"

SLOW_PROJECT = """
variable "secret" { sensitive = true }
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "touch $SIGNS/started-$$; until [ -e $SIGNS/finish ]; do sleep 0.2; done"
  }
}
"""

# Stands where Terraform would, and writes down every signal before it passes it on.
WITNESS = """#!{python} -IS
import signal, subprocess, sys
child = subprocess.Popen(["{binary}", *sys.argv[1:]])
def note(number, _frame):
    with open("{log}", "a") as log:
        print(signal.Signals(number).name, file=log)
    child.send_signal(number)
for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
    signal.signal(number, note)
sys.exit(child.wait())
"""


def processes():
    """Yields (id, parent, command line, environment) for each live process."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            command, environment = ((folder / name).read_text(errors="replace") for name in ("cmdline", "environ"))
            if command:
                yield int(folder.name), parent, command.replace("\0", " "), environment


def kill_a_dry_run(box):
    """Ends a run of deployment.yml in the middle of a plan, as a power cut would."""
    stalls = f'[ "$1" = plan ] || exec {box.binary} "$@"\ntouch {box.root}/planning; exec sleep {HANG}'
    options = {"src": box.root / "deployment.yml", "binary_path": box.script("bin/terraform", stalls)}
    command = [tfgate_binary(), box.arguments_file("terraform_stacks", options, check=True)]
    with subprocess.Popen(command, env=box.env | {"DOOMED": str(box.root)}, stdout=subprocess.DEVNULL):
        wait_for((box.root / "planning").exists, "the plan")
        doomed = [pid for pid, _, _, environment in processes() if f"DOOMED={box.root}\0" in environment]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in doomed:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)


class Interruption:
    """Runs a task until `running` slow resources are under way, stops it, and waits until all is quiet."""

    EVENTS = [
        "ctrl_c",
        "sigterm",
        "sigterm_on_2_15",
        "sigkill_to_module",
        "task_timeout",
        "async_timeout",
        "ssh_drop",
        "own_timeout",
        "jenkins_abort",
    ]

    def __init__(self, box, event):
        self.box, self.event, self.log = box, event, box.root / "signals.log"
        self.mark = f"SIGNS={box.root}\0"
        witness = box.write("bin/terraform", WITNESS.format(python=sys.executable, binary=box.binary, log=self.log))
        witness.chmod(0o755)
        box.binary = str(witness)
        box.env |= {"SIGNS": str(box.root), COOKIE: str(box.root), "ANSIBLE_ASYNC_DIR": str(box.temp / "async")}
        box.env["ANSIBLE_LOCAL_TEMP"] = str(box.temp / "local")

    def run(self, task_with, ssh, running=1):
        """task_with gives the task that has these timeouts of tfgate's."""
        for patience in longer_and_longer(10):
            self.log.write_text("")
            timeouts = {"apply": f"{patience // 2}s"} if self.event == "own_timeout" else {}
            keywords = {"task_timeout": {"timeout": patience}, "async_timeout": {"async": patience, "poll": 1}}
            if self.stop_midway(task_with(timeouts) | keywords.get(self.event, {}), ssh, running):
                break
            assert self.event.endswith("timeout"), (self.box.root / "ansible.log").read_text()
        assert self.log.read_text().split() == ["SIGINT"] * running
        assert not [path for path in self.box.temp.rglob("*") if path.is_file() and b"MARKED" in path.read_bytes()]
        assert not list(self.box.temp.glob("tfgate-*"))

    def stop_midway(self, task, ssh, running):
        """False if the run ended before the slow resources were under way."""
        box = self.box

        def is_midway():
            return len(list(box.root.glob("started-*"))) >= running

        for sign in [*box.root.glob("started-*"), *box.root.glob("finish")]:
            sign.unlink()
        if self.event == "ssh_drop":
            passed = {k: v for k, v in box.env.items() if k.startswith(("AWS_", "TF_", "SIGNS", "TMPDIR"))}
            task |= {"vars": ssh.host_variables(), "environment": passed}
        command = [PLAYBOOK_COMMANDS["2.15" if self.event.endswith("2_15") else "2.20"], box.playbook_file([task])]
        with open(box.root / "ansible.log", "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.playbook = subprocess.Popen(command, env=box.env, cwd=box.root, start_new_session=True, **streams)
        try:
            wait_for(lambda: is_midway() or self.playbook.poll() is not None, "the slow resource")
            if is_midway():
                getattr(self, self.event.removesuffix("_on_2_15"), lambda: None)()
            assert self.playbook.wait(timeout=HANG) != 0
            wait_for(lambda: not self.ours(), "every process to end")
        finally:
            (box.root / "finish").touch()
        return is_midway()

    def ours(self):
        """The processes that this run started."""
        return [process for process in processes() if self.mark in process[3]]

    def ctrl_c(self):
        os.killpg(self.playbook.pid, signal.SIGINT)

    def sigterm(self):
        self.playbook.terminate()

    def sigkill_to_module(self):
        (module,) = [
            pid for pid, _, command, _ in self.ours() if "/tfgate-linux" in command.split()[0] and "/args" in command
        ]
        os.killpg(os.getpgid(module), signal.SIGKILL)

    def ssh_drop(self):
        (client,) = [pid for pid, _, command, _ in self.ours() if command.startswith("ssh ") and "/args" in command]
        os.kill(client, signal.SIGKILL)

    def jenkins_abort(self):
        def terminate(pid, table):
            for child in [child for child, parent, _, _ in table if parent == pid]:
                terminate(child, table)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

        for _ in range(2):
            table = list(processes())
            for pid, _, _, environment in table:
                if f"{COOKIE}={self.box.root}\0" in environment:
                    terminate(pid, table)
