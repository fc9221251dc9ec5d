"""A stack sees, and leaves, what plain Terraform would in its folder."""

import json
import os
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import servers
from support.sandbox import resource_names, statuses, values, wait_for
from support.tools import BINARIES, tfgate_binary


def run_of(command, name="run", trigger='"once"'):
    provisioner = f'provisioner "local-exec" {{ command = {json.dumps(command)} }}'
    return f'resource "terraform_data" "{name}" {{\n triggers_replace = {trigger}\n {provisioner}\n}}\n'


def approve(box, planned, **options):
    return box.stacks(**{"plan_dir": "plans", "plan_digest": planned["digest"]} | options)


def test_a_converged_project_that_reads_its_parent_stays_converged(both):
    both.write("users/ann.yml", "a")
    both.write("modules/m/main.tf", 'resource "terraform_data" "at" { input = path.module }')
    both.write("app/main.tf", """
        terraform {
          backend "local" { path = "app.tfstate" }
        }
        module "m" { source = "../modules/m" }
        resource "terraform_data" "user" { for_each = fileset("${path.module}/..", "**/a*.yml") }""")  # fmt: skip
    both.cli("init", cwd=both.root / "app")
    both.cli("apply", "-auto-approve", cwd=both.root / "app")
    both.deploy({"app": {"path": "app"}})
    assert statuses(both.stacks()) == statuses(both.stacks()) == {"app": "unchanged"}


def test_a_stack_reads_what_an_earlier_one_has_just_written(box):
    box.write("net/main.tf", """
        output "id" { value = "n-1" }
        resource "local_file" "next" {
          filename = "../app/net.auto.tfvars"
          content  = "given = \\"by net\\""
        }""")  # fmt: skip
    box.write("app/main.tf", """
        variable "given" { default = "nothing" }
        data "terraform_remote_state" "net" {
          backend = "local"
          config  = { path = "../.tfgate/state/d/net/terraform.tfstate" }
        }
        output "seen" { value = [data.terraform_remote_state.net.outputs.id, var.given] }""")  # fmt: skip
    box.deploy({"net": {"path": "net"}, "app": {"path": "app", "after": "net"}})
    assert values(box.stacks()["stacks"]["app"]["outputs"]) == {"seen": ["n-1", "by net"]}


def test_a_version_manager_finds_its_file(box):
    box.binary = box.script("bin/terraform", """
        d=$PWD; until [ -f "$d/.terraform-version" ]; do d=$(dirname "$d"); done
        exec "$(cat "$d/.terraform-version")" "$@"
        """)  # fmt: skip
    box.write(".terraform-version", str(BINARIES["terraform"]))
    box.write("legacy/.terraform-version", str(BINARIES["terraform-1.5"]))
    for folder in ("top", "legacy/db"):
        box.write(f"{folder}/main.tf", 'resource "terraform_data" "a" {}')
    box.deploy({"top": {"path": "top"}, "db": {"path": "legacy/db"}})
    box.stacks()
    assert [json.loads(box.stack_state(name))["terraform_version"] for name in ("top", "db")] == ["1.15.5", "1.5.7"]


def test_link_loops_cost_nothing_and_validate_obeys_sigterm(box):
    box.write("a/main.tf", 'resource "terraform_data" "a" {}')
    for package in "xyz":
        (box.root / f"a/{package}/node_modules").mkdir(parents=True)
        for other in "xyz":
            (box.root / f"a/{package}/node_modules/{other}").symlink_to(f"../../{other}")
    source = box.deploy({"a": {"path": "a"}})
    assert "is valid" in box.run(tfgate_binary(), "validate", source).stdout

    box.script("bin/git", f"touch {box.root}/fetching; exec sleep 200")
    box.deploy({"a": {"sources": [{"git": {"url": "repo"}}]}})
    environment = box.env | {"PATH": f"{box.root}/bin:{box.env['PATH']}"}
    with subprocess.Popen([tfgate_binary(), "validate", source], env=environment, stderr=subprocess.PIPE) as validate:
        wait_for((box.root / "fetching").exists, "the fetch")
        validate.send_signal(signal.SIGTERM)
        assert b"interrupted" in validate.communicate(timeout=100)[1]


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
        box.deploy({"a": {"path": "a", "variables": {"v": version}}}, environments=environments)
        applied = approve(box, box.stacks(state="planned", plan_dir="plans"))
    assert "/a/id_rsa" in applied["summary"] and "warnings" not in applied
    result = box.stacks()
    assert not result["changed"] and "warnings" not in result
    for name in environments:
        written = {Path(path).name: Path(path).read_text() for path in result["stacks"][f"{name}/a"]["written"]}
        assert written == {"id_rsa": f"{name}\n", "big.bin": f"{name}\n", "checked-in": "ours"}
    assert (box.root / "a/big.bin").read_text() == big and (box.root / "a/conf/checked-in").read_text() == "the user's"


def test_a_file_outside_lands_and_goes_as_with_plain_terraform(box):
    box.write("app/main.tf", """
        resource "local_file" "f" {
          for_each = toset(["../inventory/hosts", "../beside"])
          filename = each.key
          content  = "web1"
        }""")  # fmt: skip
    box.deploy({"app": {"path": "app"}})
    box.stacks()
    assert (box.root / "inventory/hosts").read_text() == (box.root / "beside").read_text() == "web1"
    assert not box.stacks()["changed"]
    box.stacks(state="absent")
    assert not (box.root / "inventory/hosts").exists() and not (box.root / "beside").exists()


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
            stack = {"sources": [{"git": {"url": str(repo), "ref": ref, "path": "app"}}]}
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
    box.stacks(src=box.deploy({"app": {"path": "app"}}, "one/deployment.yml"))
    (box.root / "one").rename(box.root / "two")
    result = box.stacks(src=box.root / "two/deployment.yml")
    assert not result["changed"] and result["stacks"]["app"]["written"][0].endswith("/two/app/id_rsa")


def test_only_a_folder_of_ours_gets_a_gitignore(box):
    box.write("a/main.tf", 'resource "terraform_data" "a" {}')
    box.write("build/.gitignore", "my rules")
    box.deploy({"a": {"path": "a"}}, work_dir="build")
    box.commit(box.root)
    box.stacks(check=True)
    assert box.run("git", "status", "--porcelain").stdout == ""


ARCHIVE = """
data "archive_file" "z" {
  type        = "zip"
  output_path = "%s"
  source {
    filename = "f.txt"
    content  = "${file("${path.root}/../src/f.txt")}${var.suffix}"
  }
}
variable "suffix" { default = "" }
resource "terraform_data" "upload" {
  triggers_replace = data.archive_file.z.output_sha
  provisioner "local-exec" { command = "cp ${data.archive_file.z.output_path} $${DEPLOYED}${var.suffix}" }
}
"""


def deployed(path):
    return zipfile.ZipFile(path).read("f.txt").decode()


@pytest.mark.parametrize("where", ["one", "two"])
@pytest.mark.parametrize("archive", ["build/f.zip", "../dist/f.zip", ".terraform/f.zip", "${path.module}/f.zip"])
def test_a_round_applies_the_archive_that_its_plan_made(box, archive, where):
    box.env["DEPLOYED"] = str(box.root / "deployed")
    box.write("one/src/f.txt", "approved")
    box.write("one/app/main.tf", ARCHIVE % archive)
    if "path.module" in archive:
        box.write("module/main.tf", ARCHIVE % archive)
        box.commit(box.root / "module")
        box.write("one/app/main.tf", f'module "m" {{ source = "git::file://{box.root}/module" }}')
    source = box.deploy({"app": {"path": "app"}}, "one/deployment.yml", state_dir=str(box.root / "state"))
    planned = box.stacks(src=source, state="planned", plan_dir=box.root / "plans")
    box.write("one/src/f.txt", "later")
    box.stacks(src=source, check=True)
    shutil.copytree(box.root / "one", box.root / "two", ignore=shutil.ignore_patterns(".tfgate", "dist"))
    approve(box, planned, src=box.root / where / "deployment.yml", plan_dir=box.root / "plans")
    assert deployed(box.root / "deployed") == "approved" and (box.root / where / "src/f.txt").read_text() == "later"


def test_environments_never_apply_each_others_archive(box):
    box.env["DEPLOYED"] = str(box.root / "deployed-")
    box.write("src/f.txt", "for ")
    box.write("app/main.tf", ARCHIVE % "../src/f.zip")
    names = ["a", "b", "c"]
    box.deploy({"app": {"path": "app"}}, environments={name: {"variables": {"suffix": name}} for name in names})
    box.stacks()
    assert [deployed(box.root / f"deployed-{name}") for name in names] == [f"for {name}" for name in names]

    box.write("src/f.txt", "again for ")
    approve(box, box.stacks(state="planned", plan_dir="plans"))
    assert [deployed(box.root / f"deployed-{name}") for name in names] == [f"again for {name}" for name in names]


def test_a_named_file_outside_is_taken_as_it_was_or_refused(box):
    scripts = ["scripts/a b.sh", "scripts/dev.sh", "modules/m/run.sh", "lib/linked.sh", "absolute.sh"]
    for name in scripts:
        box.write(name, f"echo approved >>{box.root}/seen")
    box.write("modules/m/main.tf", run_of("sh ${path.module}/run.sh"))
    command = f"sh '../scripts/a b.sh'; sh ${{local.up}}/scripts/${{var.env}}.sh; sh link; sh {box.root}/absolute.sh"
    box.write("app/main.tf", run_of(command) + """
        variable "env" { default = "dev" }
        locals { up = "${path.module}/.." }
        module "m" { source = "../modules/m" }""")  # fmt: skip
    (box.root / "app/link").symlink_to("../lib/linked.sh")
    box.deploy({"app": {"path": "app"}})
    planned = box.stacks(state="planned", plan_dir="plans")
    for name in scripts:
        box.write(name, f"echo edited >>{box.root}/seen")
    assert "app: absolute.sh has changed since the plan" in approve(box, planned, ok=False)["msg"]
    box.write("absolute.sh", f"echo approved >>{box.root}/seen")
    approve(box, planned)
    assert (box.root / "seen").read_text().split() == ["approved"] * 5
    assert "edited" in (box.root / "scripts/dev.sh").read_text()


def test_a_round_is_applied_on_the_commit_that_it_was_planned_on(box):
    box.write("repo/app/main.tf", run_of(f"cd ..; cat note >{box.root}/seen"))
    box.write("repo/note", "approved")
    box.commit(box.root / "repo")
    box.deploy({"app": {"sources": [{"git": {"url": "repo", "ref": "main", "path": "app"}}]}})
    planned = box.stacks(state="planned", plan_dir="plans")
    box.write("repo/note", "later")
    box.commit(box.root / "repo")
    approve(box, planned, work_dir="elsewhere")
    assert (box.root / "seen").read_text() == "approved" and resource_names(box.stack_state("app")) == ["run"]


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        ("stacks/app/bad.tf", 'output "o" { value = var.nothing }', "on stacks/app/bad.tf line 1"),
        ("overlay/bad.tf", 'output "o" { value = var.nothing }', "on overlay/bad.tf line 1"),
        ("modules/m/bad.tf", 'output "o" { value = var.nothing }', "on modules/m/bad.tf line 1"),
        ("stacks/app/bad.tf", 'output "o" { value = nothing nothing }', " stacks/app/bad.tf:1: "),
        ("modules/m/bad.tf", 'output "o" { value = file(terraform_data.a.id) }', "on modules/m/bad.tf line 1"),
    ],
)
def test_an_error_names_the_users_path_and_quotes_the_line(box, file, text, place):
    box.write("stacks/app/main.tf", 'module "m" { source = "../../modules/m" }')
    box.write("modules/m/main.tf", 'resource "terraform_data" "a" {}')
    box.write("overlay/more.tf", "")
    box.write(file, text)
    box.deploy({"app": {"sources": [{"dir": "stacks/app"}, {"dir": "overlay"}]}})
    message = box.stacks(ok=False)["msg"]
    assert place in message and f"1: {text}" in message and os.path.join(".tfgate", "work") not in message
