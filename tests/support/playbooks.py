"""Random playbooks of ordinary parts. Each leaves a trace that tells whether it ran, when, and how often."""

import json
import random

from .projects import LOCAL_BACKEND
from .sandbox import MODULE

PROJECT = """
variable "text" { default = "unset" }
variable "out" {}
resource "terraform_data" "a" { input = %s }
"""
OUTPUT = 'output "said" { value = terraform_data.a.output }\n'
READS = 'data "local_file" "f" { filename = "${var.out}/%s" }\n'
WRITES = 'resource "local_file" "f" {\n filename = "${var.out}/%s"\n content = var.text\n}\n'


class Playbook:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files, self.tasks = {}, []
        # What later tasks can take: Jinja for values, and the names of files in the folder `out`.
        self.values, self.written = ["fixed", "{{ release }}"], []
        parts = [self.project, self.project, self.command, self.copy, self.rendered_project, self.flush]
        for part in [
            *self.random.choices(parts, k=self.random.randint(1, 3)),
            self.project,
            self.random.choice(parts[2:4]),
        ]:
            part(f"t{len(self.tasks)}")
        handlers = [{"name": "handler", "shell": "echo handler >>{{ out }}/log"}]
        play = {"hosts": "localhost", "gather_facts": False, "handlers": handlers}
        end = self.random.choice([len(self.tasks), self.random.randrange(1, len(self.tasks))])
        self.files["site.yml"] = [play | {"tasks": tasks} for tasks in (self.tasks[:end], self.tasks[end:]) if tasks]

    def value(self):
        return self.random.choice([*self.values, self.values[-1]])

    def add(self, task):
        self.tasks.append(task | ({"notify": "handler"} if self.random.random() < 0.4 else {}))

    def project(self, name, **variables):
        variables = variables or {"text": self.value()}
        text = PROJECT % "var.text"
        if self.written and self.random.random() < 0.6:
            text = PROJECT % "[var.text, data.local_file.f.content]" + READS % self.random.choice(self.written)
        if self.random.random() < 0.3:
            text += WRITES % name
            self.written.append(name)
        elif self.random.random() < 0.5:
            text += OUTPUT
            self.values.append(f"{{{{ {name}.outputs.said.value | string | hash('md5') }}}}")
        self.files[f"{name}/main.tf"] = LOCAL_BACKEND + text
        options = {
            "project_path": name,
            "state": "{{ tf_state }}",
            "backend_config": {"path": f"{{{{ tf_state_dir }}}}/{name}.tfstate"},
            "variables": variables | {"out": "{{ out }}"},
        }
        self.add({MODULE: options, "register": name})

    def rendered_project(self, name):
        self.files[f"{name}.j2"] = f'text = "{self.value()}"\n'
        self.add({"template": {"src": f"{name}.j2", "dest": f"{name}/rendered.auto.tfvars"}})
        self.project(name, out="")

    def command(self, name):
        script = f"echo {name} {self.value()} | tee -a {{{{ out }}}}/log {{{{ out }}}}/{name}"
        self.add({"shell": script, "register": name})
        self.values.append(f"{{{{ {name}.stdout }}}}")
        self.written.append(name)

    def copy(self, name):
        self.add({"copy": {"dest": f"{{{{ out }}}}/{name}", "content": f"{name} {self.value()}"}})
        self.written.append(name)

    def flush(self, _name):
        self.tasks.append({"meta": "flush_handlers"})


def traces(root):
    """The files that a run has written, and what its states hold."""
    found = {path.name: path.read_text() for path in (root / "out").iterdir()}
    for path in (root / "state").glob("*.tfstate"):
        state = json.loads(path.read_text())
        data = [resource for resource in state["resources"] if resource["type"] == "terraform_data"]
        found[path.name] = [state["outputs"], [resource["instances"][0]["attributes"]["input"] for resource in data]]
    return found
