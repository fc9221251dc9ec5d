"""A stack sees, and leaves, what plain Terraform would in its folder."""

import json
import os
import signal
import subprocess
import zipfile

import pytest
from support.interrupts import kill_a_dry_run
from support.projects import ONE, run_of
from support.sandbox import HANG, statuses, values, wait_for
from support.tools import BINARIES, tfgate_binary


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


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
        assert b"interrupted" in validate.communicate(timeout=HANG)[1]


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


def test_only_a_folder_of_ours_gets_a_gitignore(box):
    box.write("a/main.tf", 'resource "terraform_data" "a" {}')
    box.write("build/.gitignore", "my rules")
    box.deploy({"a": {"path": "a"}}, work_dir="build")
    box.commit(box.root)
    box.stacks(check=True)
    assert box.run("git", "status", "--porcelain").stdout == ""


def test_the_next_run_cleans_up_after_a_kill_and_no_secret_lay_there(box):
    box.write("a/main.tf", 'variable "password" { sensitive = true }\nresource "null_resource" "a" {}')
    settings = {"variables": {"password": "MARKED-1"}, "providers": {"random": {"source": "hashicorp/random"}}}
    box.deploy({"a": {"path": "a"} | settings})
    kill_a_dry_run(box)
    left = [path for path in (box.root / "a").iterdir() if path.name != "main.tf"]
    assert left and not [path for path in left if b"MARKED" in path.read_bytes()]
    box.stacks(check=True)
    assert names_in(box.root / "a") == ["main.tf"]


def test_a_lock_file_that_was_committed_after_a_kill_stays(box):
    box.write("a/main.tf", 'resource "null_resource" "a" {}')
    box.deploy({"a": {"path": "a"}})
    kill_a_dry_run(box)
    box.commit(box.root)
    box.stacks(check=True)
    assert names_in(box.root / "a") == [".terraform.lock.hcl", "main.tf"]


def test_a_provisioner_can_run_terraform_here_and_in_another_folder(box):
    box.main(ONE)
    box.module()
    command = f"{box.tool} -chdir=../project output -raw text >../seen && {box.tool} output -json >../own"
    box.write("a/main.tf", run_of(command))
    box.deploy({"a": {"path": "a"}})
    box.stacks()
    assert (box.root / "seen").read_text() == "first" and json.loads((box.root / "own").read_text()) == {}


def test_stacks_that_build_in_one_module_take_turns(box):
    command = "mkdir ${path.module}/busy && sleep 1 && rmdir ${path.module}/busy"
    box.write("modules/m/main.tf", run_of(command))
    for name in ("dev", "prod"):
        box.write(f"{name}/main.tf", 'module "m" { source = "../modules/m" }')
    box.deploy({"dev": {"path": "dev"}, "prod": {"path": "prod"}})
    assert statuses(box.stacks()) == {"dev": "applied", "prod": "applied"}


def test_twelve_environments_of_one_folder_plan_side_by_side(box):
    box.write("a/main.tf", ONE + run_of("true"))
    box.deploy({"a": {"path": "a"}}, environments={f"e{n}": {"variables": {"text": f"t{n}"}} for n in range(12)})
    # No plan starts until all twelve are about to.
    meets = f"touch {box.root}/at-$$; until [ $(ls {box.root}/at-* | wc -l) = 12 ]; do sleep 0.1; done"
    binary = box.script("bin/terraform", f'[ "$1" != plan ] || {{ {meets}; }}\nexec {box.binary} "$@"')
    result = box.stacks(check=True, max_parallel=12, binary_path=binary)
    assert all(f'"t{n}"' in result["stacks"][f"e{n}/a"]["plan"]["text"] for n in range(12))
    assert names_in(box.root / "a") == ["main.tf"]


def test_an_archive_of_the_stacks_own_folder_has_the_users_files_only(both):
    both.write("a/handler.py", "")
    both.write("a/main.tf", """
        data "archive_file" "z" {
          type        = "zip"
          source_dir  = path.module
          output_path = "../code.zip"
        }
        resource "terraform_data" "upload" { input = data.archive_file.z.output_sha }""")  # fmt: skip
    both.deploy({"a": {"path": "a"}})
    assert both.stacks()["changed"] and not both.stacks()["changed"]
    assert zipfile.ZipFile(both.root / "code.zip").namelist() == [".terraform.lock.hcl", "handler.py", "main.tf"]
    assert names_in(both.root / "a") == ["handler.py", "main.tf"]


def test_two_stacks_that_write_one_file_are_refused_until_each_has_a_copy(box):
    box.write("a/main.tf", ONE + 'resource "local_file" "f" {\n filename = "out"\n content = var.text\n}')
    environments = {name: {"variables": {"text": name}} for name in ("dev", "prod")}
    box.deploy({"a": {"path": "a"}}, environments=environments)
    assert "copy: true" in box.stacks(ok=False)["msg"] and box.stack_state("dev/a") == ""
    box.deploy({"a": {"path": "a", "copy": True}}, environments=environments)
    assert box.stacks()["changed"] and not box.stacks()["changed"]


def test_a_kept_module_follows_its_branch(both):
    both.write("module/main.tf", 'output "text" { value = "first" }')
    both.write("module/old.tf", 'resource "terraform_data" "old" {}')
    both.commit(both.root / "module")
    call = f'module "m" {{ source = "git::file://{both.root}/module?ref=main" }}\n'
    both.write("a/main.tf", call + 'output "text" { value = module.m.text }')
    both.deploy({"a": {"path": "a"}})
    both.stacks()
    both.write("module/main.tf", 'output "text" { value = "second" }')
    (both.root / "module/old.tf").unlink()
    both.commit(both.root / "module")
    result = both.stacks()["stacks"]["a"]
    assert values(result["outputs"]) == {"text": "second"} and result["plan"]["destroy"] == 1


def test_what_a_run_wrote_in_a_clone_follows_a_new_ref(box):
    box.write("repo/app/main.tf", run_of("echo key >id_rsa"))
    first = box.commit(box.root / "repo")
    box.write("repo/app/more.tf", 'output "key" { value = file("id_rsa") }')
    for ref in (first, box.commit(box.root / "repo")):
        box.deploy({"app": {"sources": [{"git": {"url": "repo", "ref": ref, "path": "app"}}]}})
        result = box.stacks()
    assert values(result["stacks"]["app"]["outputs"]) == {"key": "key\n"}


def test_a_kept_clone_loses_a_removed_submodule(box):
    box.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always"}
    repo = box.root / "repo"
    box.write("users/ann.yml", "")
    box.commit(box.root / "users")
    box.write("repo/app/main.tf", 'output "users" { value = fileset("${path.module}/..", "*/*.yml") }')
    box.commit(repo)
    box.run("git", "submodule", "add", box.root / "users", "users", cwd=repo)
    box.commit(repo)
    box.deploy({"app": {"sources": [{"git": {"url": "repo", "ref": "main", "path": "app"}}]}})
    assert values(box.stacks()["stacks"]["app"]["outputs"]) == {"users": ["users/ann.yml"]}
    box.run("git", "rm", "users", cwd=repo)
    box.commit(repo)
    assert values(box.stacks()["stacks"]["app"]["outputs"]) == {"users": []}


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
