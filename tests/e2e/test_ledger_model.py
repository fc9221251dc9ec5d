"""Whatever a team does to a deployment, no resource exists twice, and none is untracked without a report."""

import random
import shutil

from support.sandbox import statuses

STACK = """
variable "fail" { default = false }
resource "terraform_data" "thing" {
  input = "%s"
  provisioner "local-exec" { command = "touch $CLOUD/${self.input}.${self.id}" }
}
resource "terraform_data" "next" {
  triggers_replace = [terraform_data.thing.id, var.fail]
  provisioner "local-exec" { command = var.fail ? "false" : "true" }
}
"""
SOURCES = ["db", "web", "dns"]


class Team:
    """Edits the file, often carelessly, and then does what a refusal says."""

    def __init__(self, box, aws, seed):
        self.box, self.random, self.edits = box, random.Random(seed), 0
        box.env |= aws.env | {"CLOUD": str(box.root / "cloud")}
        (box.root / "cloud").mkdir()
        for source in SOURCES:
            box.write(f"{source}/main.tf", STACK % source)
        self.s3 = {"bucket": aws.bucket(), "region": "us-east-1", "use_path_style": True}
        self.stacks = {source: {"path": source} for source in SOURCES[:2]}
        # With a backend of its own, the ledger outlives state_dir.
        self.top = {"ledger": {"backend": {"type": "s3", "config": self.s3}}} if seed % 2 else {}
        # The ids under which each source has had resources, the latest last.
        self.ids = {source: [] for source in SOURCES}

    def fresh(self, stem):
        self.edits += 1
        return f"{stem}{self.edits}"

    def any_stack(self):
        return self.random.choice(sorted(self.stacks))

    def rename(self):
        stack = self.stacks.pop(self.any_stack())
        stack.pop("moved_from", None)
        self.stacks[self.fresh(stack["path"])] = stack

    def remove(self):
        if len(self.stacks) > 1:
            del self.stacks[self.any_stack()]

    def add(self):
        for source in set(SOURCES) - {stack["path"] for stack in self.stacks.values()}:
            self.stacks[self.fresh(source)] = {"path": source}

    def change_backend(self):
        stack = self.stacks[self.any_stack()]
        stack.pop("init_migrate_state", None)
        stack["backend"] = self.random.choice(
            [
                {"type": "s3", "config": self.s3 | {"key": self.fresh("key")}},
                {"type": "s3", "config": self.s3, "prefix": self.fresh("prefix")},
                {"prefix": self.fresh("prefix")},
            ]
        )

    def new_agent(self):
        shutil.rmtree(self.box.root / ".tfgate/work", ignore_errors=True)
        if self.top:
            (self.box.root / ".tfgate/state/d.ledger.json").unlink(missing_ok=True)

    def run(self, check=False, fail=False):
        self.box.deploy(self.stacks, defaults={"variables": {"fail": fail}}, **self.top)
        before = self.cloud()
        result = self.box.stacks(check=check, ok=None)
        assert not check or self.cloud() == before
        assert len(self.cloud()) == len(set(self.cloud())), result.get("summary")
        for name, stack in result.get("stacks", {}).items():
            if not check and stack["status"] != "orphaned" and (stack["changed"] or stack["status"] == "unchanged"):
                self.ids[self.stacks[name]["path"]].append(name)
        return result

    def cloud(self):
        return sorted(path.stem for path in (self.box.root / "cloud").iterdir())

    def apply(self):
        result = self.run()
        if result.get("failed"):
            for name, stack in self.stacks.items():
                message = result.get("stacks", {}).get(name, {"msg": result["msg"]})["msg"]
                if "moved_from: " in message and self.ids[stack["path"]]:
                    stack["moved_from"] = self.ids[stack["path"]][-1]
                stack["init_migrate_state"] = "init_migrate_state" in message
            result = self.run()
        assert not result.get("failed"), result["msg"]
        present = {stack["path"] for stack in self.stacks.values()}
        reported = {name for name, status in statuses(result).items() if status == "orphaned"}
        assert present <= set(self.cloud())
        assert reported == {self.ids[source][-1] for source in set(self.cloud()) - present}

    def dry_run(self):
        self.run(check=True)

    def failed_apply(self):
        assert self.run(fail=True)["failed"]


def test_a_random_history(box, aws, seed):
    team = Team(box, aws, seed)
    steps = [team.apply, team.dry_run, team.failed_apply, team.rename, team.remove, team.add]
    team.random.choice([team.apply, team.failed_apply])()
    for step in team.random.choices([*steps, team.change_backend, team.new_agent], k=7):
        print(step.__name__, team.stacks)
        step()
    team.apply()
