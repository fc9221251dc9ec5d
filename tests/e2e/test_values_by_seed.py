"""Values of random types, in random places, at each entry point, against plain Terraform with the winning value."""

import json
import random

from support.sandbox import MODULE, Sandbox

TEXTS = ["", "a b", "1.10", "007", "true", "[1]", '"', "\\", "a\nb", "é", "$HOME", "null"]
# The places of a stack's variable, the weakest first. A file in its folder serves all its environments.
STACK_PLACES = ["TF_VAR", "defaults", "auto file", "environment", "stack", "stack in environment"]
PROJECT_PLACES = ["TF_VAR", "auto file", "variables", "file"]


def random_type(chance, depth=0):
    """Gives its text, and what makes a value of it."""
    kind = chance.choice(["string", "number", "bool"] + (["list", "map", "object"] if depth < 2 else []))
    if kind == "string":
        return kind, lambda: chance.choice(TEXTS)
    if kind == "number":
        return kind, lambda: chance.choice([0, 7, -1.5, 2**40])
    if kind == "bool":
        return kind, lambda: chance.random() < 0.5
    text, make = random_type(chance, depth + 1)
    if kind == "list":
        return f"list({text})", lambda: [make() for _ in range(chance.randrange(3))]
    # The same keys in each place, since maps of a deployment file merge.
    return (f"map({text})" if kind == "map" else f"object({{k = {text}}})"), lambda: {"k": make()}


class Variable:
    def __init__(self, chance, name, places):
        self.name = name
        kind, make = random_type(chance)
        self.type = chance.choice([kind, kind, "any", None])
        self.values = {place: make() for place in places if chance.random() < 0.4}
        if self.values and chance.random() < 0.15:
            self.values[list(self.values)[-1]] = None
        # The environment has only texts.
        if not isinstance(self.values.get("TF_VAR"), str) or self.type != "string":
            self.values.pop("TF_VAR", None)

    def differ(self, one, other):
        return one in self.values and other in self.values and self.values[one] != self.values[other]

    def declaration(self):
        kind = f"  type = {self.type}\n" if self.type else ""
        return f'variable "{self.name}" {{\n{kind}  default = null\n}}\n'


def at(place, variables):
    return {variable.name: variable.values[place] for variable in variables if place in variable.values}


def lay_out(box, variables):
    listed = ", ".join(f"{variable.name} = var.{variable.name}" for variable in variables)
    declarations = "".join(variable.declaration() for variable in variables)
    box.main(f'{declarations}output "all" {{ value = jsonencode({{{listed}}}) }}')
    box.write("project/own.auto.tfvars.json", json.dumps(at("auto file", variables)))
    box.env |= {f"TF_VAR_{name}": text for name, text in at("TF_VAR", variables).items()}


def by_hand(folder, variables):
    plain = Sandbox(folder)
    lay_out(plain, variables)
    winners = {variable.name: list(variable.values.values())[-1] for variable in variables if variable.values}
    plain.cli("apply", "-auto-approve", f"-var-file={plain.write('winners.json', json.dumps(winners))}")
    return plain.cli("output", "-raw", "all")


def stored(state):
    return json.loads(state)["outputs"]["all"]["value"]


def run_project(box, variables, entry):
    lay_out(box, variables)
    box.write("project/more.json", json.dumps(at("file", variables)))
    options = box.options(variables=at("variables", variables), variables_files=["more.json"])
    as_variables = {f"terraform_{option}": value for option, value in options.items()}
    if entry == "module":
        return box.playbook([{MODULE: options}], ok=None)
    if entry == "role":
        return box.playbook([{"import_role": {"name": MODULE}, "vars": as_variables}], ok=None)
    extra = {"tf_project_path": box.project, "tf_variables": options["variables"]}
    return box.play("apply", ok=None, terraform_variables_files=["more.json"], **extra)


def run_stack(box, variables, entry):
    lay_out(box, variables)
    said = {place: {"variables": at(place, variables)} for place in STACK_PLACES}
    environment = said["environment"] | {"stacks": {"a": said["stack in environment"]}}
    box.deploy({"a": {"path": "project"} | said["stack"]}, defaults=said["defaults"], environments={"dev": environment})
    if entry == "command line":
        return box.command("apply", "--auto-approve", ok=None)
    return box.play(entry, ok=None, deployment="deployment.yml")


def test_a_projects_variables(tmp_path, seed):
    chance, box = random.Random(seed), Sandbox(tmp_path / "tfgate")
    variables = [Variable(chance, f"v{n}", PROJECT_PLACES) for n in range(12)]
    entry = ["module", "role", "playbook"][seed % 3]
    clashing = [variable for variable in variables if variable.differ("variables", "file")]
    if clashing:
        run = run_project(box, variables, entry)
        assert run.code and "which would win" in run.text and not (box.project / "terraform.tfstate").exists()
    for variable in clashing:
        del variable.values["file"]
    run = run_project(box, variables, entry)
    assert run.code == 0, run.text
    assert stored((box.project / "terraform.tfstate").read_text()) == by_hand(tmp_path / "plain", variables)


def test_a_stacks_variables(tmp_path, seed):
    chance, box = random.Random(seed), Sandbox(tmp_path / "tfgate")
    variables = [Variable(chance, f"v{n}", STACK_PLACES) for n in range(12)]
    entry = ["stacks", "gitops", "command line"][seed % 3]
    clashing = [v for v in variables if v.differ("defaults", "auto file") and list(v.values)[-1] == "auto file"]
    if clashing:
        run = run_stack(box, variables, entry)
        assert run.code and "would beat the stack's own value" in run.text and not box.stack_state("dev/a")
    for variable in clashing:
        del variable.values["defaults"]
    run = run_stack(box, variables, entry)
    assert run.code == 0, run.text
    assert stored(box.stack_state("dev/a")) == by_hand(tmp_path / "plain", variables)
