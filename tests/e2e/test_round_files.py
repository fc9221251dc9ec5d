"""A round applies the files that were approved, or names the one that has changed."""

import shutil
import zipfile

import pytest
from support.projects import DOWNSTREAM, UPSTREAM, run_of
from support.sandbox import resource_names, statuses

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
    box.write("one/src/f.txt", "approved")
    shutil.copytree(box.root / "one", box.root / "two", ignore=shutil.ignore_patterns(".tfgate", "dist"))
    box.approve(planned, src=box.root / where / "deployment.yml", plan_dir=box.root / "plans")
    assert deployed(box.root / "deployed") == "approved"


def test_environments_never_apply_each_others_archive(box):
    box.env["DEPLOYED"] = str(box.root / "deployed-")
    box.write("src/f.txt", "for ")
    box.write("app/main.tf", ARCHIVE % "../src/f.zip")
    names = ["a", "b", "c"]
    box.deploy({"app": {"path": "app"}}, environments={name: {"variables": {"suffix": name}} for name in names})
    box.stacks()
    assert [deployed(box.root / f"deployed-{name}") for name in names] == [f"for {name}" for name in names]

    box.write("src/f.txt", "again for ")
    box.approve(box.stacks(state="planned", plan_dir="plans"))
    assert [deployed(box.root / f"deployed-{name}") for name in names] == [f"again for {name}" for name in names]


def test_each_edited_script_is_refused_by_name(box):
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
        named = "app/link" if name == "lib/linked.sh" else name
        assert f"{named} has changed since the plan" in box.approve(planned, ok=False)["msg"]
        box.write(name, f"echo approved >>{box.root}/seen")
    box.approve(planned)
    assert (box.root / "seen").read_text().split() == ["approved"] * 5


def test_a_round_is_applied_on_the_commit_that_it_was_planned_on(box):
    box.write("repo/app/main.tf", run_of(f"cd ..; cat note >{box.root}/seen"))
    box.write("repo/note", "approved")
    box.commit(box.root / "repo")
    box.deploy({"app": {"sources": [{"git": {"url": "repo", "ref": "main", "path": "app"}}]}})
    planned = box.stacks(state="planned", plan_dir="plans")
    box.write("repo/note", "later")
    box.commit(box.root / "repo")
    box.approve(planned, work_dir="elsewhere")
    assert (box.root / "seen").read_text() == "approved" and resource_names(box.stack_state("app")) == ["run"]


def test_two_sequences_in_one_folder_each_come_to_their_end(box):
    box.write("up/main.tf", UPSTREAM.replace("var.generation }", "timestamp() }"))
    box.write("down/main.tf", DOWNSTREAM)
    stacks = {"up": {"path": "up"}, "down": {"path": "down", "inputs": {"upstream": "up.outputs.id"}}}
    box.deploy(stacks, environments={"dev": {}, "prod": {}})
    for expected in ({"up": "applied", "down": "deferred"}, {"up": "skipped", "down": "applied"}):
        rounds = {name: box.stacks(state="planned", plan_dir="plans", environments=[name]) for name in ("dev", "prod")}
        for name, planned in rounds.items():
            applied = box.approve(planned, environments=[name])
            assert statuses(applied) == {f"{name}/{stack}": status for stack, status in expected.items()}
    assert [path.name for path in (box.root / "plans").rglob("*") if path.is_file()] == [".gitignore"]
    assert statuses(box.stacks(state="planned", plan_dir="plans", environments=["dev"]))["dev/up"] == "ready"


def test_a_report_or_another_environments_file_voids_no_approval(box):
    box.write("a/main.tf", 'variable "env" {}\n' + run_of("echo $$ >kubeconfig-${var.env}", trigger="timestamp()"))
    box.deploy({"a": {"path": "a"}}, environments={name: {"variables": {"env": name}} for name in ("dev", "prod")})
    box.stacks()
    box.write("a/plan.txt", "")
    rounds = {name: box.stacks(state="planned", plan_dir="plans", environments=[name]) for name in ("dev", "prod")}
    box.write("a/plan.txt", "what the plan printed")
    assert all(box.approve(planned, environments=[name])["changed"] for name, planned in rounds.items())


def test_another_checkout_needs_no_file_that_is_in_the_saved_archive(box):
    box.write("one/a/src/index.js", "")
    box.write("one/a/src/node_modules/dependency.js", "")
    box.write("one/a/main.tf", """
        data "archive_file" "z" {
          type        = "zip"
          source_dir  = "src"
          output_path = "code.zip"
        }
        resource "terraform_data" "upload" { input = data.archive_file.z.output_path }""")  # fmt: skip
    source = box.deploy({"a": {"path": "a"}}, "one/deployment.yml", state_dir=str(box.root / "state"))
    planned = box.stacks(src=source, state="planned", plan_dir=box.root / "plans")
    untracked = shutil.ignore_patterns(".tfgate", "node_modules", "*.zip")
    shutil.copytree(box.root / "one", box.root / "two", ignore=untracked)
    box.approve(planned, src=box.root / "two/deployment.yml", plan_dir=box.root / "plans")
    assert zipfile.ZipFile(box.root / "two/a/code.zip").namelist() == ["index.js", "node_modules/dependency.js"]
