"""Merged sources, generated files, backends and the bootstrap."""

import json
import subprocess

from support.projects import LOCAL_BACKEND, ONE, S3_BACKEND
from support.sandbox import resource_names, statuses, values, wait_for
from support.tools import tfgate_binary


def test_sources_merge_and_relative_paths_work(both):
    both.write("repo/rds/main.tf", 'module "m" { source = "../modules/m" }\noutput "data" { value = module.m.data }')
    both.write("repo/modules/m/main.tf", 'output "data" { value = file("${path.module}/../../data.txt") }')
    both.write("repo/data.txt", "from git")
    both.commit(both.root / "repo")
    both.write("overlay/file.tf", 'resource "local_file" "f" {\n filename = "out.txt"\n content = "x"\n}')
    sources = [{"git": {"url": "repo", "ref": "main", "path": "rds"}}, {"dir": "overlay"}]
    both.deploy({"db": {"sources": sources}})
    assert values(both.stacks()["stacks"]["db"]["outputs"]) == {"data": "from git"}
    commands = both.count_processes()
    both.stacks()
    commands()
    assert not both.stacks()["changed"] and commands() == ["plan"]
    assert [path.name for path in (both.root / "overlay").iterdir()] == ["file.tf"]
    both.write("overlay/main.tf", "")
    assert "two sources have the file main.tf" in both.stacks(ok=False)["msg"]


def test_plain_terraform_works_in_a_kept_folder(both):
    both.write("s/main.tf", ONE)
    defaults = {"workspace_per_environment": True, "variables": {"text": "${not.evaluated}"}}
    both.deploy({"s": {"path": "s"}}, environments={"dev": {}}, defaults=defaults)
    folder = both.stacks(keep_workdirs=True)["stacks"]["dev/s"]["workdir"]
    assert both.cli("workspace", "show", cwd=folder).strip() == "dev"
    assert "No changes" in both.cli("plan", cwd=folder)


def test_runway_conventions(box):
    box.write("s/main.tf", ONE + LOCAL_BACKEND)
    for name in ("dev", "prod", "prod-eu"):
        box.write(f"s/{name}.tfvars", f'text = "{name}"')
    for name in ("backend.hcl", "backend-eu.tfvars", "backend-prod.hcl", "backend-prod-eu.tfvars"):
        box.write(f"s/{name}", f'path = "../states/{name}"')
    environments = {"dev": {}, "prod": {}, "none": {}}
    box.deploy({"s": {"path": "s"}}, environments=environments, defaults={"region": "eu", "skip_unconfigured": True})
    result = box.stacks()
    assert statuses(result) == {"dev/s": "applied", "prod/s": "applied", "none/s": "skipped"}
    texts = {p.name: json.loads(p.read_text())["outputs"]["text"]["value"] for p in box.root.glob("states/*vars")}
    assert texts == {"backend-eu.tfvars": "dev", "backend-prod-eu.tfvars": "prod-eu"}


def test_state_is_never_shared_or_left_behind(box):
    box.write("s/main.tf", ONE + 'terraform {\n backend "local" { path = "one" }\n}')
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}, "prod": {}})
    assert "dev/s and prod/s would share one state" in box.stacks(ok=False, environments=["dev"])["msg"]
    box.write("s/main.tf", ONE)
    box.module(project_path="s")
    assert "plain Terraform finds a state in its folder" in box.stacks(ok=False)["msg"]


def test_generated_providers_and_roles(box, aws):
    box.env |= aws.env
    bucket = aws.bucket()
    box.write(
        "s/main.tf", 'data "aws_caller_identity" "me" {}\noutput "arn" { value = data.aws_caller_identity.me.arn }'
    )
    provider = {"source": "hashicorp/aws", "version": "~> 6.0", "config": {"default_tags": {"tags": {"a": "${b}"}}}}
    defaults = {
        "backend": {"type": "s3", "config": {"bucket": bucket, "region": "us-east-1", "use_path_style": True}},
        "providers": {"aws": provider},
        "assume_role": {"role_arn": "arn:aws:iam::123456789012:role/deployer", "external_id": "outside"},
    }
    box.deploy({"s": {"path": "s"}}, defaults=defaults)
    planned = box.stacks(check=True, keep_workdirs=True)["stacks"]["s"]
    assert "assumed-role/deployer" in planned["outputs"]["arn"]["value"]
    with open(planned["workdir"] + "/.terraform/terraform.tfstate") as record:
        backend = json.load(record)["backend"]["config"]
    assert backend["key"] == "d/s/terraform.tfstate" and backend["assume_role"]["external_id"] == "outside"


def test_bootstrap_survives_an_interrupt_before_the_move(both, aws):
    both.env |= aws.env
    bucket = f"boot-{both.tool}"
    create = f"import boto3; boto3.client('s3').create_bucket(Bucket='{bucket}')"
    both.write("state/main.tf", f"""
        resource "terraform_data" "bucket" {{
          provisioner "local-exec" {{ command = "python -c \\"{create}\\"" }}
        }}""")  # fmt: skip
    both.write("app/main.tf", ONE + S3_BACKEND)
    config = {"bucket": bucket, "region": "us-east-1", "use_path_style": True, "use_lockfile": True}
    stacks = {"app": {"path": "app"}, "state": {"path": "state", "bootstrap": True}}
    both.deploy(stacks, defaults={"backend": {"type": "s3", "config": config}})
    first = both.stacks(check=True)
    assert statuses(first) == {"state": "ready", "app": "deferred"} and "warnings" not in first
    assert first["stacks"]["app"]["plan"]["add"] == 1

    def interrupt_the_push_after(command):
        sign = both.root / "pushing"
        sign.unlink(missing_ok=True)
        stalls = f'[ "$2" = push ] && grep -qs terraform_data $(echo "$@" | grep -o "/.*") || exec {both.binary} "$@"'
        stalls += f"\n{command}\ntouch {sign}; sleep 1; exit 1"
        options = {"src": both.root / "deployment.yml", "binary_path": both.script("bin/terraform", stalls)}
        command = [tfgate_binary(), both.arguments_file("terraform_stacks", options)]
        with subprocess.Popen(command, env=both.env, stdout=subprocess.PIPE) as module:
            wait_for(sign.exists, "the push")
            module.terminate()
            assert json.load(module.stdout)["failed"]

    interrupt_the_push_after("true")
    assert not resource_names(aws.objects(bucket)["d/state/terraform.tfstate"])
    interrupt_the_push_after(f'{both.binary} "$@"')
    result = both.stacks()
    assert statuses(result) == {"state": "applied", "app": "applied"} and not both.stacks()["changed"]
    assert not list(both.root.rglob("bootstrap.tfstate"))
    both.stacks(state="absent")
    kept = {key: resource_names(state) for key, state in aws.objects(bucket).items()}
    assert kept.pop("d/tfgate.ledger.d/terraform.tfstate") == []
    assert kept == {"d/state/terraform.tfstate": ["bucket"], "d/app/terraform.tfstate": []}
