"""A stack is destroyed by a line in the file, and the ledger keeps who applied what."""

import json
import shutil

import pytest
from support import jenkins, servers
from support.projects import DOWNSTREAM, ONE, UPSTREAM, run_of
from support.sandbox import resource_names, statuses
from support.tools import tfgate_binary


def logged(name, trigger='"once"'):
    """A resource that notes in $LOG when it is created and destroyed."""
    return f"""
    resource "terraform_data" "{name}_log" {{
      triggers_replace = {trigger}
      provisioner "local-exec" {{ command = "echo +{name} >>$LOG" }}
      provisioner "local-exec" {{
        when    = destroy
        command = "echo -{name} >>$LOG"
      }}
    }}
    """


def take_log(box):
    log = box.root / "log"
    lines = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


NET = {"path": "net"}
CACHE = {"path": "cache", "inputs": {"upstream": "net.outputs.id"}}
APP = {"path": "app", "inputs": {"upstream": "cache.outputs.seen"}}


@pytest.fixture
def repo(box):
    """A repository with net, cache and app, each of which needs the one before."""
    box.env["LOG"] = str(box.root / "log")
    box.write(".gitignore", "/log\n/tmp\n/plans\n/agent*\n/states\n")
    box.write("net/main.tf", UPSTREAM + logged("net"))
    box.write("cache/main.tf", DOWNSTREAM + logged("cache"))
    box.write("app/main.tf", DOWNSTREAM + logged("app", "var.upstream"))
    return box


def apply_all(box, stacks=None, **top):
    box.deploy(stacks or {"net": NET, "cache": CACHE, "app": APP}, **top)
    commit = box.commit(box.root)
    box.stacks()
    take_log(box)
    return commit


def remove(box, *folders):
    for folder in folders:
        shutil.rmtree(box.root / folder)


def history(box, *args):
    return json.loads(box.command("history", *args, "-f", "json").stdout)


def test_stacks_whose_folders_are_gone_are_retired_on_a_new_agent_after_an_approval(repo, aws):
    repo.env |= aws.env
    config = {"bucket": aws.bucket(), "region": "us-east-1", "use_path_style": True}
    defaults = {"backend": {"type": "s3", "config": config}}
    first = apply_all(repo, defaults=defaults)
    remove(repo, "cache", "app")
    repo.deploy({"net": NET}, defaults=defaults, retire=["cache", "app"])
    second = repo.commit(repo.root)
    for agent in ("agent1", "agent2"):
        repo.run("git", "clone", "-q", ".", agent)
    plans = repo.root / "plans"

    planned = repo.stacks(src="agent1/deployment.yml", state="planned", plan_dir=plans, report=repo.root / "r.md")
    assert statuses(planned) == {"net": "unchanged", "cache": "ready", "app": "ready"} and not take_log(repo)
    assert "| delete | cache | terraform_data.cache_log |" in (repo.root / "r.md").read_text()
    repo.env |= {"TFGATE_STARTED_BY": "ada", "TFGATE_APPROVER": "bo"}
    applied = repo.approve(planned, src="agent2/deployment.yml", plan_dir=plans)
    assert statuses(applied) == {"net": "unchanged", "cache": "retired", "app": "retired"}
    assert take_log(repo) == ["-app", "-cache"] and "warnings" not in applied

    again = repo.stacks(check=True, fail_on_changes=True)
    assert not again["changed"] and statuses(again) == statuses(applied) and "warnings" not in again
    last, earlier = history(repo, "cache")
    assert (earlier["commit"], earlier["result"], earlier["add"], earlier["digest"]) == (first, "applied", 2, "")
    wanted = {"stack": "cache", "commit": second, "result": "retired", "who": "ada", "approver": "bo", "destroy": 2}
    assert (wanted | {"digest": planned["digest"]}).items() <= last.items()
    assert [apply["stack"] for apply in history(repo)] == ["cache", "app", "app", "cache", "net"]
    assert repo.command("history").stdout.splitlines()[1].split()[2:7] == ["cache", "retired", second[:12], "ada", "bo"]
    assert "there is no stack" in repo.command("history", "cash", ok=False).text


def test_what_needed_a_stack_is_applied_before_it_goes_and_its_inputs_outlast_their_output(repo):
    apply_all(repo)
    remove(repo, "cache")
    repo.write("net/main.tf", logged("net"))
    repo.deploy({"net": NET, "app": {"path": "app", "variables": {"upstream": "none"}}}, retire=["cache"])
    assert "app depended on cache when it was last applied" in repo.stacks(stacks=["cache"], ok=False)["msg"]
    assert statuses(repo.stacks()) == {"app": "applied", "cache": "retired", "net": "applied"}
    assert take_log(repo) == ["-app", "+app", "-cache"]
    assert statuses(repo.stacks(stacks=["cache"])) == {"cache": "retired"}


def test_a_stack_in_the_file_is_retired_with_no_git_and_through_the_gate(box):
    box.write("s/main.tf", ONE)
    stacks = {"keeps": {"path": "s"}, "goes": {"path": "s"}}
    environments = {"dev": {}, "prod": {"check_destroy": True}}
    box.deploy(stacks, environments=environments)
    box.stacks()
    box.deploy(stacks, environments=environments, retire=["goes"])
    assert box.stacks(check=True, environments=["dev"])["stacks"]["dev/goes"]["plan"]["destroy"] == 1
    result = box.stacks(ok=False)
    assert (statuses(result)["dev/goes"], statuses(result)["prod/goes"]) == ("retired", "failed")
    assert resource_names(box.stack_state("prod/goes")) == ["a"] and not resource_names(box.stack_state("dev/goes"))
    assert not box.stacks(environments=["dev"])["changed"]
    box.deploy({"keeps": {"path": "s"}}, environments=environments, retire=["goes"])
    assert "put the stack back in the file" in box.stacks(ok=False)["msg"]


def test_todays_file_gates_a_stack_that_has_left_it(repo):
    apply_all(repo, {"net": NET, "cache": CACHE}, environments={"dev": {"keep": True}})
    remove(repo, "cache")
    for protection, words in (({"keep": True}, "says to keep it"), ({"check_destroy": True}, "check_destroy")):
        repo.deploy({"net": NET}, environments={"dev": protection}, retire=["dev/cache"])
        assert words in repo.stacks(ok=False)["msg"]
    repo.deploy({"net": NET}, environments={"dev": {}}, retire=["dev/cache"])
    assert statuses(repo.stacks())["dev/cache"] == "retired" and take_log(repo) == ["-cache"]


@pytest.mark.parametrize(
    "protection", [{"keep": True}, {"forbid": [{"address": "terraform_data.b", "operations": ["delete"]}]}]
)
def test_a_stacks_own_protection_outlasts_its_removal(repo, protection):
    apply_all(repo, {"net": NET, "cache": CACHE | protection})
    repo.deploy({"net": NET}, retire=["cache"])
    assert "back in the file" in repo.stacks(ok=False)["msg"] and not take_log(repo)


def test_a_stack_waits_for_as_long_as_what_needed_it_fails(repo):
    apply_all(repo)
    repo.write("app/fail.tf", run_of("false"))
    repo.deploy({"net": NET, "app": {"path": "app", "variables": {"upstream": "none"}}}, retire=["cache"])
    for _ in range(2):
        assert statuses(repo.stacks(ok=False))["cache"] == "blocked"


@pytest.mark.parametrize("later", [{"retire": ["cache"]}, {"store": CACHE | {"moved_from": "cache"}}])
def test_a_forgotten_stack_can_still_be_retired_or_moved_from(repo, later):
    top = {"environments": {"dev": {}}}
    apply_all(repo, {"net": NET, "cache": CACHE}, **top)
    for forget in (["cache"], None):
        repo.deploy({"net": NET}, forget=forget, **top)
        assert statuses(repo.stacks()) == {"dev/net": "unchanged"}
    repo.deploy({"net": NET} | ({} if "retire" in later else later), retire=later.get("retire"), **top)
    assert repo.stacks()["changed"] and take_log(repo) == (["-cache"] if "retire" in later else [])


def test_a_line_that_stays_takes_no_other_stack(repo):
    repo.deploy({"net": NET, "cache": CACHE}, retire=["old"])
    assert repo.stacks()["changed"] and not repo.stacks()["changed"]
    repo.deploy({"net": NET, "old": CACHE | {"moved_from": "cache"}}, retire=["old"])
    assert "would destroy it under its new name" in repo.stacks(ok=False)["msg"]


@pytest.mark.parametrize(
    ("top", "words"),
    [
        ({"retire": ["net"]}, "cache depends on net, which is to be retired"),
        ({"retire": ["cash"]}, "retire names cash, which neither the file nor the ledger has"),
        ({"retire": ["old"], "forget": ["old"]}, "retire would destroy old, and forget would leave it"),
        ({"retire": ["../x"]}, "is no valid name"),
    ],
)
def test_a_retirement_that_cannot_be_meant_is_refused(repo, top, words):
    apply_all(repo, {"net": NET})
    repo.deploy({"net": NET, "cache": CACHE}, **top)
    assert words in repo.stacks(ok=False)["msg"] and not take_log(repo)


def test_a_run_for_one_environment_retires_no_global_stack(box):
    box.write("s/main.tf", ONE)
    stacks = {"s": {"path": "s"}, "shared": {"path": "s", "scope": "global"}}
    box.deploy(stacks, environments={"dev": {}})
    box.stacks()
    box.deploy(stacks, environments={"dev": {}}, retire=["shared"])
    assert statuses(box.stacks(environments=["dev"])) == {"dev/s": "unchanged"}
    assert statuses(box.stacks(environments=["dev"], stacks=["shared"])) == {"shared": "retired"}


@pytest.mark.parametrize("entry_point", ["playbook", "command"])
def test_an_earlier_file_with_jinja_templates_and_a_variables_file_is_revived(repo, entry_point):
    repo.write("cache/more.tf.j2", 'variable "{{ wanted }}" {}\n')
    repo.write("cache.tfvars", "size = 1\n")
    cache = CACHE | {
        "path": "{{ folder }}",
        "template_variables": {"wanted": "size"},
        "variables_files": ["cache.tfvars"],
    }

    def apply():
        if entry_point == "playbook":
            return repo.play("stacks", deployment=repo.root / "deployment.yml", folder="cache")
        return repo.command("apply", "--auto-approve", "--extra-vars", "folder=cache")

    repo.deploy({"net": NET, "cache": cache})
    repo.commit(repo.root)
    apply()
    remove(repo, "cache")
    (repo.root / "cache.tfvars").unlink()
    repo.deploy({"net": NET}, retire=["cache"])
    repo.commit(repo.root)
    assert "retired" in apply().text and take_log(repo)[-1] == "-cache"


def test_a_shallow_clone_fetches_the_commit_and_a_ledger_that_knows_nothing_searches_the_history(repo):
    states = servers.HttpStates()
    with servers.http(states) as url:
        at = {name: {"backend": {"type": "http", "config": {"address": f"{url}/{name}"}}} for name in ("net", "a", "b")}
        net = NET | at["net"]
        apply_all(repo, {"net": net, "a": CACHE | at["a"], "b": CACHE | at["b"]}, state_dir=str(repo.root / "states"))
        remove(repo, "cache")
        repo.deploy({"net": net}, retire=["a", "b"], state_dir=str(repo.root / "states"))
        repo.commit(repo.root)
        repo.run("git", "clone", "-q", "--depth=1", f"file://{repo.root}", "agent1")
        assert statuses(repo.stacks(src="agent1/deployment.yml", stacks=["a"])) == {"a": "retired", "b": "orphaned"}
        repo.run("git", "clone", "-q", ".", "agent2")
        result = repo.stacks(src="agent2/deployment.yml", state_dir="elsewhere")
        assert statuses(result) == {"net": "unchanged", "a": "retired", "b": "retired"}
        assert take_log(repo) == ["-cache", "-cache"] and not resource_names(states.states["/b"])

        # Later, another deployment takes the free address.
        repo.stacks(src=repo.write("other.yml", {"name": "other", "stacks": {"db": NET | at["b"]}}))
        repo.commit(repo.root)
        assert "may be another stack's by now" in repo.stacks(state_dir="new", ok=False)["msg"]
        repo.deploy({"net": net, "db": NET | at["b"]}, retire=["b"])
        assert statuses(repo.stacks(state_dir="newer")) == {"net": "unchanged", "db": "unchanged", "b": "retired"}


@pytest.mark.parametrize("has_git", [True, False])
def test_an_orphan_is_a_pending_change_and_output_and_exec_reach_it(repo, has_git):
    apply_all(repo, {"net": NET, "cache": CACHE})
    remove(repo, "cache", *([] if has_git else [".git"]))
    repo.deploy({"net": NET})
    assert repo.command("plan", "--detailed-exitcode", ok=False).code == 2
    assert "cache is not in the file" in repo.stacks(check=True, fail_on_changes=True, ok=False)["msg"]
    assert repo.command("output", "cache.outputs.seen").stdout == repo.command("output", "net.outputs.id").stdout

    def terraform(*args, ok=True):
        return repo.run(tfgate_binary(), "exec", "deployment.yml", "cache", "--", *args, ok=ok).text

    assert ("No changes" if has_git else "needs its configuration") in terraform("plan", ok=has_git)
    assert "terraform_data.b" in terraform("state", "list")
    terraform("state", "rm", "terraform_data.b", "terraform_data.cache_log")
    assert statuses(repo.stacks(check=True, fail_on_changes=True)) == {"net": "unchanged"}


def test_the_history_follows_a_renamed_stack(repo):
    apply_all(repo, {"net": NET})
    repo.deploy({"vpc": NET | {"moved_from": "net"}})
    repo.stacks()
    assert [apply["stack"] for apply in history(repo, "vpc")] == ["net"]


def test_the_history_has_failures_and_edits_and_no_secret(repo):
    repo.deploy({"net": NET})
    assert "no apply yet" in repo.command("history").stdout
    apply_all(repo, {"net": NET})
    repo.stacks()
    repo.write(
        "net/main.tf", UPSTREAM + 'resource "terraform_data" "x" {\n provisioner "local-exec" { command = "false" }\n}'
    )
    repo.deploy({"net": NET | {"variables": {"note": "HUSH-note"}}})
    repo.stacks(ok=False)
    repo.stacks(state="absent")
    told = [(apply["result"], apply["uncommitted"]) for apply in history(repo)]
    assert told == [("destroyed", True), ("failed", True), ("applied", False)]
    assert "HUSH" not in (repo.root / ".tfgate/state/d.ledger.json").read_text()


def test_a_pipeline_retires_a_stack_and_records_its_approver(box):
    job = jenkins.adopter(box, "deployment: 'deployment.yml'")
    box.write("project/s/main.tf", ONE)
    box.write("project/old/main.tf", ONE)
    box.deploy({"s": {"path": "s"}, "old": {"path": "old"}}, "project/deployment.yml")
    first = box.commit(box.project)
    job.build(ACTION="apply")
    shutil.rmtree(box.project / "old")
    box.deploy({"s": {"path": "s"}}, "project/deployment.yml", retire=["old"])
    second = box.commit(box.project)
    assert "retired" in job.build(ACTION="apply").log
    listed = box.run(
        tfgate_binary(), "history", "project/deployment.yml", "old", "--state-dir", job.state_dir, "-f", "json"
    )
    told = [(apply["result"], apply["commit"], apply["approver"]) for apply in json.loads(listed.stdout)]
    assert told == [("retired", second, "approver-1"), ("applied", first, "approver-1")]
