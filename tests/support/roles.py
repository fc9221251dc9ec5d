"""Writes each role's call of its module, and its argument specification, from the module's own documentation.

After an option has changed: cd tests && ../.tools/test/bin/python -m support.roles
"""

import ast
from dataclasses import dataclass, field

import yaml

from .tools import REPO

HEADER = "---\n# tests/support/roles.py writes this file, from plugins/modules/{}.py.\n"
SELECTION = ["environments", "stacks", "state_dir", "only_changed", "max_skip_age"]
# Ansible would print every stack's whole result. The role's last task fails in its place, with the cause alone.
FAILS_LATER = "tf_output is failed and tf_output.brief is not defined"


@dataclass
class Role:
    name: str
    task: str
    summary: str
    # The options that a run may also set as tf_OPTION, and those whose default is not the module's.
    of_run: list
    defaults: dict
    failed_when: str = ""
    own_variables: dict = field(default_factory=dict)

    @property
    def options(self):
        return options_of(self.name)

    def expression(self, option):
        own = f"{self.name}_{option}"
        if self.options[option].get("required"):
            return own
        names = [own]
        if option in self.of_run:
            # A role's own state is fixed, so that a destroy stays one. In all else the run has the last word.
            names = [own, "tf_state"] if option == "state" else [f"tf_{option}", own]
        names.append(str(self.defaults.get(option, "omit")).lower())
        return " | default(".join(names) + ")" * (len(names) - 1)

    def call(self):
        lines = [f"- name: {self.task}  # noqa: var-naming[no-role-prefix]", f"  tfgate.terraform.{self.name}:"]
        lines += [f'    {option}: "{{{{ {self.expression(option)} }}}}"' for option in self.options]
        lines.append("  register: tf_output")
        if self.failed_when:
            lines.append(f"  failed_when: {self.failed_when}")
        return HEADER.format(self.name) + "\n".join(lines) + "\n"

    def variable(self, option, description):
        declared = self.options[option]
        # The module checks the rest, and takes a list as a text with commas too.
        kind = {"path": "str", "list": "raw"}.get(declared["type"], declared["type"])
        return {"description": description, "type": kind} | ({"required": True} if declared.get("required") else {})

    def specification(self):
        variables = {}
        for option in self.options:
            description = f"The module's C({option})."
            if option in self.defaults:
                description += f" Here it is V({str(self.defaults[option]).lower()}) by default."
            variables[f"{self.name}_{option}"] = self.variable(option, description)
        for option in self.of_run:
            rank = (
                "That beats this one, and is refused if it would apply where this says not to"
                if option == "state"
                else "It beats that one"
            )
            variables[f"tf_{option}"] = self.variable(option, f"O({self.name}_{option}) for one run. {rank}.")
        description = [
            f"Runs M(tfgate.terraform.{self.name}), whose page explains each option, "
            "and registers its result as C(tf_output).",
            "The variables that start with C(tf_) say what this run does. Jenkins sets them.",
        ]
        main = {
            "short_description": self.summary,
            "description": description,
            "options": variables | self.own_variables,
        }
        return HEADER.format(self.name) + yaml.dump(
            {"argument_specs": {"main": main}}, Dumper=Indented, sort_keys=False, width=140
        )

    def files(self):
        folder = REPO / "roles" / self.name
        return {folder / "tasks/module.yml": self.call(), folder / "meta/argument_specs.yml": self.specification()}


class Indented(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def options_of(module):
    for statement in ast.parse((REPO / f"plugins/modules/{module}.py").read_text()).body:
        if isinstance(statement, ast.Assign) and statement.targets[0].id == "DOCUMENTATION":
            return yaml.safe_load(statement.value.value)["options"]
    raise AssertionError(f"{module} has no documentation")


ROLES = [
    Role(
        "terraform",
        "Run Terraform",
        "Plan, apply or destroy one Terraform project, and show the result",
        of_run=["state", "plan_file", "plan_digest", "policies", "report", "fail_on_changes", "retry"],
        defaults={"structured_diff": False},
        own_variables={
            "terraform_inventory_group": {
                "description": "The group that gets the hosts in the output C(addresses). A stub is never added.",
                "type": "str",
                "default": "just_created",
            }
        },
    ),
    Role(
        "terraform_stacks",
        "Run the stacks",
        "Run a deployment of stacks, and show the result",
        of_run=[
            "state",
            "destroy",
            "plan_dir",
            "plan_digest",
            "cover_previews",
            "report",
            "fail_on_changes",
            *SELECTION,
        ],
        defaults={"require_digest": True},
        failed_when=FAILS_LATER,
    ),
    Role(
        "terraform_gitops",
        "Run one iteration",
        "One unattended, scheduled run of a deployment",
        of_run=["state", *SELECTION],
        defaults={"hide_sensitive_outputs": True},
        failed_when=FAILS_LATER,
    ),
]

if __name__ == "__main__":
    for role in ROLES:
        for path, text in role.files().items():
            path.write_text(text)
