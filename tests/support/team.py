"""A team that edits a deployment, often carelessly, and then does what a refusal says. It knows what should exist."""

import copy
import itertools
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

from .sandbox import actions, statuses

# Each resource is a file in $CLOUD, named after what it stands for, and its id.
STACK = """
variable "owner" { default = "" }
resource "terraform_data" "%s" {
  triggers_replace = "${var.owner}%s"
  provisioner "local-exec" { command = "touch $CLOUD/${self.triggers_replace}.${self.id}" }
  provisioner "local-exec" {
    when    = destroy
    command = "rm $CLOUD/${self.triggers_replace}.${self.id}"
  }
}
"""
# It stops the run when Terraform has ended for the given time.
INTERRUPTER = """
{binary} "$@"; code=$?
echo >>{counter}
[ "$(wc -l <{counter})" -ne {count} ] || kill -{signal} $PPID
exit $code
"""
# What a run may say that has met another.
COLLISION = re.compile("state lock|is stale|run again|has locked|changed since|another state there")


class Team:
    def __init__(self, box, seed, aws=None):
        self.box, self.random, self.numbers = box, random.Random(seed), itertools.count(1)
        self.cloud, self.agent = box.root / "cloud", box.root / "agent0"
        self.cloud.mkdir()
        box.env["CLOUD"] = str(self.cloud)
        self.file = {"name": "d", "defaults": {}, "stacks": {}, "retire": []}
        self.aws, self.bucket = aws, aws and aws.bucket()
        self.choose_backend(seed)
        # What each name has stood for, and the name that each thing had at the last apply.
        self.kinds, self.applied_names = {}, {}
        self.applied_commits, self.removed = [], set()
        # may_refuse is set by a mistake, and is_unsure by a run that may have done a part of its work.
        self.may_refuse = self.is_unsure = False
        # Where both hold, no evidence can exist.
        self.ledger_has_moved = self.knows_nothing = False
        # An older checkout may write to a ledger that the newest no longer reads.
        self.has_gone_back = False
        self.add()
        self.add()

    def choose_backend(self, seed):
        if self.aws:
            self.box.env |= self.aws.env
            config = {"bucket": self.bucket, "region": "us-east-1", "use_path_style": True}
            config |= {"skip_credentials_validation": True, "skip_requesting_account_id": True}
            self.file["defaults"]["backend"] = {"type": "s3", "config": config}
            if seed % 3 == 0:
                self.file["ledger"] = {"backend": {"type": "s3", "config": config | {"key": "ledger"}}}
        elif seed % 2:
            self.file["state_dir"] = str(self.box.root / "states")
        self.is_shared = bool(self.aws or seed % 2)

    # The edits.

    def fresh(self, stem):
        return f"{stem}{next(self.numbers)}"

    def any_name(self):
        return self.random.choice(sorted(self.file["stacks"]))

    def is_careful(self):
        is_careful = self.random.random() < 0.5
        self.may_refuse |= not is_careful or self.is_unsure
        return is_careful

    def add(self):
        if len(self.file["stacks"]) < 3:
            kind = self.fresh("thing")
            self.box.write(self.agent / kind / "main.tf", STACK % ("it", kind))
            self.file["stacks"][kind] = {"path": kind}
            self.kinds[kind] = kind

    def remove(self):
        if len(self.file["stacks"]) > 1:
            name = self.any_name()
            shutil.rmtree(self.agent / self.file["stacks"].pop(name)["path"])
            self.removed.add(self.kinds[name])
            if self.is_careful() and self.kinds[name] in self.applied_names:
                self.file["retire"].append(self.applied_names[self.kinds[name]])

    def rename(self):
        old = self.any_name()
        kind, stack = self.kinds[old], self.file["stacks"].pop(old)
        # Now and then it gets its first name back, whose address may be closed.
        new = kind if old != kind and self.random.random() < 0.5 else self.fresh("name")
        self.may_refuse |= new == kind
        stack.pop("moved_from", None)
        if self.is_careful() and self.applied_names.get(kind, new) != new:
            stack["moved_from"] = self.applied_names[kind]
        self.file["stacks"][new], self.kinds[new] = stack, kind
        if self.random.random() < 0.5:
            self.move_folder(new)

    def move_folder(self, name=None):
        name = name or self.any_name()
        stack, folder = self.file["stacks"][name], self.fresh("folder")
        (self.agent / stack["path"]).rename(self.agent / folder)
        self.box.write(self.agent / stack["path"] / "README.md", "It has moved.")
        self.box.write(self.agent / folder / f"{folder}.tf", f'resource "terraform_data" "{folder}" {{}}')
        stack["path"] = folder

    def change_backend(self):
        name = self.random.choice([None, self.any_name()])
        settings = self.file["stacks"][name] if name else self.file["defaults"]
        settings["backend"] = settings.get("backend", {}) | {"prefix": self.fresh("prefix")}
        self.ask_for_migration([name] if name else self.file["stacks"])

    def change_name(self):
        self.file["name"] = self.fresh("d")
        self.ask_for_migration(self.file["stacks"])

    def ask_for_migration(self, names):
        self.ledger_has_moved = bool(self.aws) and "ledger" not in self.file
        if self.is_careful():
            for name in names:
                if self.kinds[name] in self.applied_names:
                    self.file["stacks"][name]["init_migrate_state"] = True

    # The agents.

    def commit(self):
        self.box.write(self.agent / "deployment.yml", self.file)
        return self.box.commit(self.agent)

    def clone(self, commit):
        """With the default state_dir, all happens in the one checkout that has the states."""
        folder = self.box.root / self.fresh("agent") if self.is_shared else self.agent
        if self.is_shared:
            self.box.run("git", "clone", "-q", self.agent, folder)
        self.box.run("git", "checkout", "-q", commit, cwd=folder)
        return folder

    def new_agent(self):
        self.commit()
        self.agent = self.clone("main")
        self.knows_nothing = self.is_shared
        shutil.rmtree(self.agent / ".tfgate/work", ignore_errors=True)

    def clean(self):
        self.commit()
        self.box.run("git", "clean", "-xdfq", cwd=self.agent)
        self.may_refuse |= not self.is_shared

    # The runs.

    def things(self):
        return {path.name for path in self.cloud.iterdir()}

    def all_states(self):
        if self.aws:
            return "".join(self.aws.objects(self.bucket).values())
        return "".join(path.read_text() for path in self.box.root.glob("**/terraform.tfstate") if path.is_file())

    def call(self, folder, file="deployment.yml", **options):
        return self.box.stacks(src=folder / file, ok=None, **options)

    def run(self, *runs):
        """Makes the runs at once, and holds the world to the rules."""
        before = self.things()
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda run: run(), runs))
        for result in results:
            print("   ", result.get("summary", ""), result.get("msg", ""))
        after, states = self.things(), self.all_states()
        kinds = [thing.split(".")[0] for thing in after]
        assert len(kinds) == len(set(kinds)), f"made twice: {after}"
        assert all(thing.split(".")[1] in states for thing in after), f"lost from every state: {after}"
        assert {thing.split(".")[0] for thing in before - after} <= self.removed, f"destroyed unasked: {before - after}"
        return results[0] if len(results) == 1 else results

    def prepare(self):
        """An agent that can know nothing shows a new state. The manual then says to run the old settings there."""
        self.commit()
        if not (self.knows_nothing and self.ledger_has_moved and self.applied_commits):
            return
        before = self.things()
        result = self.call(self.agent, check=True)
        assert self.things() == before
        for name, stack in result.get("stacks", {}).items():
            if stack["status"] == "ready" and actions(stack).get("terraform_data.it") == "create":
                assert f"==== {name} (new state) ====" in result["diff"]["prepared"]
        self.run_commit(self.applied_commits[-1], self.agent)

    def run_commit(self, commit, folder):
        self.box.run("git", "checkout", "-q", commit, cwd=folder)
        result = self.run(lambda: self.call(folder))
        self.box.run("git", "checkout", "-q", "main", cwd=folder)
        return result

    def apply(self):
        for _ in range(5):
            self.prepare()
            result = self.run(lambda: self.call(self.agent))
            self.knows_nothing = False
            if not result.get("failed"):
                break
            assert self.may_refuse, f"refused with no mistake: {result['msg']}"
            self.follow_advice(result)
        assert not result.get("failed"), result["msg"]
        self.applied_names = {self.kinds[name]: name for name in self.file["stacks"]}
        assert set(self.applied_names) <= {thing.split(".")[0] for thing in self.things()}
        self.applied_commits.append(self.commit())
        orphans = [name for name, status in statuses(result).items() if status == "orphaned"]
        self.may_refuse = bool(orphans)
        self.is_unsure = self.ledger_has_moved = False
        return orphans

    def follow_advice(self, result):
        failures = {
            name: stack["msg"] for name, stack in result.get("stacks", {}).items() if stack["status"] == "failed"
        }
        assert failures, result["msg"]
        for name, message in failures.items():
            stack = self.file["stacks"].get(name, {})
            if command := re.search("To put it back: (.*)", message):
                self.box.run("sh", "-c", command[1], ok=None)
            elif "left the file with resources" in message:
                offered = re.findall(r"moved_from: ([\w/]+)", message)
                if same := [old for old in offered if self.kinds[old] == self.kinds[name]]:
                    stack["moved_from"] = same[0]
                else:
                    gone = [old for old in offered if self.kinds[old] in self.removed]
                    self.file["retire"] = sorted({*self.file["retire"], *gone})
            elif line := re.search(r'To move it back, set .*init_reconfigure: "?([^" ]+)', message):
                stack |= {"init_migrate_state": True, "init_reconfigure": line[1]}
            elif "its state was moved from" in message and "moved_from" not in stack:
                stack["moved_from"] = re.search(r" to \S*?(\w+)/terraform.tfstate", message)[1]
            elif "set init_migrate_state: true" in message:
                stack["init_migrate_state"] = True
            else:
                raise AssertionError(f"the advice for {name} cannot be followed: {message}")

    def interrupt(self):
        self.prepare()
        script = INTERRUPTER.format(
            binary=self.box.binary,
            counter=self.box.root / self.fresh("counter"),
            count=self.random.randint(2, 16 if self.aws else 8),
            signal=self.random.choice(["TERM", "KILL"]),
        )
        binary = self.box.script(self.fresh("bin/terraform"), script)
        self.run(lambda: self.call(self.agent, binary_path=binary, max_parallel=1))
        self.is_unsure = True

    def two_at_once(self):
        self.prepare()
        other = self.agent
        if self.is_shared:
            other = shutil.copytree(self.agent, self.box.root / self.fresh("agent"), symlinks=True)
        for result in self.run(lambda: self.call(self.agent), lambda: self.call(other)):
            assert not result.get("failed") or self.may_refuse or COLLISION.search(result["msg"]), result["msg"]
        self.is_unsure = True

    def older_checkout(self):
        self.commit()
        if self.applied_commits:
            commit = self.random.choice(self.applied_commits)
            result = self.run_commit(commit, self.clone("main"))
            for stack in result.get("stacks", {}).values():
                assert stack["status"] != "failed" or re.search("update the checkout|To put it back", stack["msg"]), (
                    stack["msg"]
                )
            # It may have made again what was retired since.
            self.may_refuse = True
            self.has_gone_back = bool(self.aws) and "ledger" not in self.file

    def copy_file(self):
        self.apply()
        twin, name = copy.deepcopy(self.file), self.fresh("copy") + ".yml"
        twin["defaults"]["variables"] = {"owner": name.removesuffix(".yml")}
        twin["retire"] = []
        self.box.write(self.agent / name, twin)
        self.commit()
        refused = self.run(lambda: self.call(self.agent, name))
        assert "give this file a name of its own, and likewise any prefix" in refused["msg"]
        twin["name"] = self.fresh("twin")
        twin.pop("ledger", None)
        twin["stacks"] = {stack: {"path": settings["path"]} for stack, settings in twin["stacks"].items()}
        twin["defaults"].get("backend", {}).pop("prefix", None)
        self.box.write(self.agent / name, twin)
        result = self.run(lambda: self.call(self.agent, name))
        assert not result.get("failed"), result["msg"]

    def finish(self):
        """Retires all that is reported as an orphan. Then the cloud has what the file says."""
        if orphans := self.apply():
            self.file["retire"] += orphans
            assert not self.apply()
        left = {thing.split(".")[0] for thing in self.things()} & self.removed
        assert not left or self.has_gone_back, f"removed, and never reported: {left}"
