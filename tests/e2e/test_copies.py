"""A stack that runs in a copy keeps what it writes there, and the copy's path."""

from pathlib import Path

from support import servers
from support.interrupts import kill_a_dry_run
from support.projects import run_of


def test_written_files_are_kept_across_rounds_and_each_environment_has_its_own(box):
    big = "x" * 300_000
    box.write("a/big.bin", big)
    box.write("a/conf/checked-in", "the user's")
    box.write("a/main.tf", 'variable "v" {}\nresource "terraform_data" "app" { input = var.v }\n' + """
        resource "local_file" "conf" {
          filename = "conf/checked-in"
          content  = "ours"
        }
        """ + run_of("echo $NAME | tee id_rsa >big.bin"))  # fmt: skip
    environments = {name: {"env": {"NAME": name}} for name in ("dev", "prod")}
    for version in (1, 2):
        box.deploy({"a": {"path": "a", "copy": True, "variables": {"v": version}}}, environments=environments)
        applied = box.approve(box.stacks(state="planned", plan_dir="plans"))
    assert "/a/id_rsa" in applied["summary"] and "warnings" not in applied
    result = box.stacks()
    assert not result["changed"] and "warnings" not in result
    for name in environments:
        written = {Path(path).name: Path(path).read_text() for path in result["stacks"][f"{name}/a"]["written"]}
        assert written == {"id_rsa": f"{name}\n", "big.bin": f"{name}\n", "checked-in": "ours"}
    assert (box.root / "a/big.bin").read_text() == big and (box.root / "a/conf/checked-in").read_text() == "the user's"


def test_a_ref_or_a_moved_checkout_keeps_the_folder_and_its_guards(box):
    states, repo = servers.HttpStates(), box.root / "repo"
    box.write("repo/app/old.tf", 'resource "terraform_data" "old" {}')
    box.write("repo/app/main.tf", run_of(f"echo key >id_rsa; echo web >../hosts; echo made >>{box.root}/cloud"))
    first = box.commit(repo)
    (repo / "app/old.tf").unlink()
    box.write("repo/app/more.tf", 'output "hosts" { value = file("../hosts") }')
    second = box.commit(repo)

    with servers.http(states) as url:

        def run(ref, checkout="one", **options):
            stack = {"sources": [{"git": {"url": str(repo), "ref": ref, "path": "app"}}], "copy": True}
            stack["backend"] = {"type": "http", "config": {"address": f"{url}/app", "retry_max": 0}}
            return box.stacks(src=box.deploy({"app": stack}, f"{checkout}/deployment.yml"), **options)

        written = run(first)["stacks"]["app"]["written"]
        states.refuse_writes = True
        stranded = run(second[:10], ok=False)
        assert stranded["stacks"]["app"]["written"] == written and "errored.tfstate" in stranded["msg"]
        states.refuse_writes = False
        (box.root / "one").rename(box.root / "two")
        refused = run("main", "two", ok=False)
        assert "could not save its state" in refused["msg"] and (box.root / "cloud").read_text() == "made\n"
        assert [Path(path).read_text() for path in refused["stacks"]["app"]["written"]] == ["key\n"]


def test_local_state_follows_a_moved_checkout(box):
    box.write("one/app/main.tf", run_of("echo key >id_rsa") + 'resource "null_resource" "a" {}')
    box.stacks(src=box.deploy({"app": {"path": "app", "copy": True}}, "one/deployment.yml"))
    (box.root / "one").rename(box.root / "two")
    result = box.stacks(src=box.root / "two/deployment.yml")
    assert not result["changed"] and result["stacks"]["app"]["written"][0].endswith("/two/app/id_rsa")


def test_a_state_with_the_copys_path_keeps_the_stack_from_leaving_it(box):
    box.write("a/main.tf", 'resource "terraform_data" "a" { triggers_replace = "${path.cwd}/data" }')
    box.deploy({"a": {"path": "a", "copy": True}})
    box.stacks()
    box.deploy({"a": {"path": "a"}})
    assert "set copy: true on the stack to keep that path" in box.stacks(ok=False)["msg"]
    box.deploy({"a": {"path": "a", "copy": True}})
    assert not box.stacks()["changed"]


def test_environments_of_one_git_source_keep_their_own_files(box):
    box.write("repo/main.tf", run_of("echo $NAME >id_rsa"))
    box.commit(box.root / "repo")
    environments = {name: {"env": {"NAME": name}} for name in ("dev", "prod")}
    box.deploy({"a": {"sources": [{"git": {"url": "repo"}}]}}, environments=environments)
    stacks = box.stacks()["stacks"]
    assert [Path(stacks[f"{name}/a"]["written"][0]).read_text() for name in environments] == ["dev\n", "prod\n"]


def test_a_killed_dry_run_loses_no_file_on_its_way_out_of_a_copy(box):
    box.write("a/main.tf", run_of("echo key >id_rsa"))
    box.deploy({"a": {"path": "a", "copy": True}})
    box.stacks()
    box.deploy({"a": {"path": "a"}})
    kill_a_dry_run(box)
    assert (box.root / "a/id_rsa").is_symlink()
    assert "a/id_rsa" in box.stacks()["warnings"][0]
    assert (box.root / "a/id_rsa").read_text() == "key\n" and not (box.root / "a/id_rsa").is_symlink()


def test_a_namesake_in_the_tree_keeps_a_stack_from_leaving_its_copy(box):
    box.write("a/main.tf", 'resource "local_file" "f" {\n filename = "conf"\n content = "ours"\n}')
    box.deploy({"a": {"path": "a", "copy": True}})
    box.stacks()
    box.write("a/conf", "the user's")
    box.deploy({"a": {"path": "a"}})
    assert "earlier runs wrote a/conf in its copy, and your tree has another" in box.stacks(ok=False)["msg"]
    assert (box.root / "a/conf").read_text() == "the user's"
