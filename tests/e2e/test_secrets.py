"""Marked secrets are planted everywhere, and then looked for in all that a run prints or leaves."""

import json
import stat

from support import servers
from support.sandbox import MODULE

PROJECT = """
terraform {
  backend "http" {}
}
variable "root" { sensitive = true }
variable "passing" { ephemeral = true }
variable "for_child" {}
variable "from_file" { sensitive = true }
variable "from_env" { sensitive = true }
variable "fail" { default = "" }
locals { indirect = var.for_child }
module "child" {
  source = "./child"
  secret = local.indirect
}
resource "random_password" "generated" { length = 20 }
resource "terraform_data" "copies" {
  input = [var.root, var.from_file, var.from_env, random_password.generated.result]
}
resource "terraform_data" "unmarked" { input = var.for_child }
resource "terraform_data" "talks" {
  triggers_replace = var.fail
  provisioner "local-exec" {
    command     = "ps -eww -o args >>../ps.txt; env >env.txt; find $TMPDIR/tfgate-* -perm /077 ! -type l >>../open.txt"
    environment = { PASSING = var.passing }
  }
  provisioner "local-exec" {
    command = "grep PASSING env.txt; rm env.txt; echo '${nonsensitive(var.root)}'; ${var.fail}"
  }
}
output "password" {
  value     = random_password.generated.result
  sensitive = true
}
"""
CHILD = 'variable "secret" { sensitive = true }\nresource "terraform_data" "c" { input = var.secret }'


def test_no_secret_is_printed_or_left(both):
    both.main(PROJECT)
    both.write("project/child/main.tf", CHILD)
    both.write("project/secret.tfvars", 'from_file = "HUSH-file"')
    both.env["TF_VAR_from_env"] = "HUSH-env"
    variables = {"root": 'HUSH "quoted" \\\nHUSH-second <line>', "passing": "HUSH-ephemeral", "for_child": "HUSH-child"}
    backend = servers.HttpStates()
    with servers.http(backend) as url:
        settings = {
            "address": url.replace("//", "//user:HUSH-url@") + "/s",
            "username": "u",
            "password": "HUSH-backend",
        }

        def task(more=None, **options):
            common = {"variables_files": ["secret.tfvars"], "backend_config": settings, "hide_sensitive_outputs": True}
            return {MODULE: both.options(variables=variables | (more or {}), **common | options), "ignore_errors": True}

        tasks = [
            task() | {"check_mode": True},
            task(state="planned", plan_file="p"),
            task(plan_file="p"),
            task({"root": "HUSH-rotated"}),
            task({"fail": "false"}, hide_sensitive_outputs=False),
            task({"undeclared": "HUSH-typo"}),
            task(state="absent") | {"check_mode": True},
            task(backend_config=settings | {"address": "http://u:HUSH-url@127.0.0.1:1", "retry_max": 0}, data_dir="d"),
        ]
        # The playbook holds no secret itself, since Ansible quotes a failing task's lines.
        both.write("tasks.json", json.dumps({"options": [t[MODULE] for t in tasks]}))
        for number, entry in enumerate(tasks):
            entry[MODULE] = {key: f"{{{{ options[{number}].{key} }}}}" for key in entry[MODULE]}
        run = both.playbook(tasks, "-vvv", "--diff", "-e", "@tasks.json")

    assert "ignored=3" in run.stdout and "Creation complete" in run.stderr and "PASSING=(sensitive value)" in run.text
    password = json.loads(backend.states["/s"])["outputs"]["password"]["value"]
    for text in (run.text, (both.root / "ps.txt").read_text()):
        assert "HUSH" not in text and json.dumps(password)[1:-1] not in text
    assert (both.root / "open.txt").read_text() == ""
    left = [path for path in both.root.rglob("*") if path.is_file() and path.stat().st_size < 1e6]
    holding = {path for path in left if b"HUSH" in path.read_bytes()} - {both.root / "tasks.json"}
    for path in holding - {both.project / "secret.tfvars"} | {both.project / "p"}:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path


def test_outputs_alone_carry_a_sensitive_output(both):
    both.main('resource "terraform_data" "a" { input = sensitive("HUSH-1") }\n'
              'output "key" {\n value = terraform_data.a.output\n sensitive = true\n}')  # fmt: skip
    result = both.module()
    assert result.pop("outputs")["key"]["value"] == "HUSH-1" and "HUSH" not in json.dumps(result)
    assert "value" not in both.module(hide_sensitive_outputs=True)["outputs"]["key"]
    assert "HUSH" not in json.dumps(both.module(state="absent"))
    for state in both.project.glob("terraform.tfstate*"):
        assert stat.S_IMODE(state.stat().st_mode) == 0o600


def test_no_log_silences_progress(box, ansible):
    box.main('resource "terraform_data" "a" {}')
    run = box.playbook([{MODULE: box.options(), "no_log": True}], "-v", ansible=ansible)
    assert run.changed == 1 and "terraform_data" not in run.text and "Initialising" not in run.text


def test_a_sensitive_output_goes_only_where_terraform_tracks_it(both):
    both.write("db/main.tf", 'output "pw" {\n value = "HUSH-1"\n sensitive = true\n}')
    uses = 'resource "terraform_data" "a" { input = strrev(%s) }\n'

    def run(variable, ok=True, **more):
        both.write("app/main.tf", variable + uses % ("local.pw" if "as" in more else "var.pw"))
        both.deploy({"db": {"path": "db"}, "app": {"path": "app", "inputs": {"pw": {"from": "db.outputs.pw"} | more}}})
        return both.stacks(check=bool(both.stack_state("db")), ok=ok)

    assert 'add `sensitive = true` to variable "pw" in main.tf:1' in run('variable "pw" {}\n', ok=False)["msg"]
    assert not both.stack_state("db")
    both.stacks(stacks=["db"])
    assert "`sensitive: true`" in run("", ok=False, **{"as": "local"})["msg"]
    for tracked in (run('variable "pw" { sensitive = true }\n'), run("", sensitive=True, **{"as": "local"})):
        assert tracked["stacks"]["app"]["status"] == "ready" and "1-HSUH" not in json.dumps(tracked)
    assert "1-HSUH" in run('variable "pw" {}\n', sensitive=False)["diff"]["prepared"]


def test_git_takes_no_plan_report_or_state(box):
    box.main('terraform {\n  backend "local" {}\n}\nresource "terraform_data" "a" {}')
    box.write("stack/main.tf", 'resource "terraform_data" "a" {}')
    box.write("plans/.gitignore", "*.log\n")
    box.deploy({"a": {"path": "stack"}}, state_dir="my states")
    box.commit(box.root)
    box.run("git", "worktree", "add", "-q", "second")
    for top in (box.root, box.root / "second"):
        project = {"project_path": top / "project"}
        box.module(**project)
        box.module(state="absent", **project)
        box.module(state="planned", plan_file="plan [1]", report="report.md", **project)
        box.stacks(src=top / "deployment.yml")
        box.stacks(src=top / "deployment.yml", state="planned", destroy=True, plan_dir="plans", report="report.json")
        box.write(top / "plans/notes.txt", "the user's own")
        untracked = box.run("git", "ls-files", "--others", "--exclude-standard", cwd=top).stdout.splitlines()
        harmless = ("tfgate.json", "tfgate.lock", "ledger.json", "second/")
        assert [name for name in untracked if not name.endswith(harmless)] == ["plans/notes.txt"]


def test_a_repository_that_commits_its_states_keeps_doing_so(box):
    box.main('resource "terraform_data" "a" {}')
    box.write("older/terraform.tfstate", "{}")
    box.commit(box.root)
    box.module()
    assert "project/terraform.tfstate" in box.run("git", "ls-files", "--others", "--exclude-standard").stdout
