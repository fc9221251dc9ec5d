"""The playbooks and examples, in a fresh clone."""

import re
import shutil

from support.sandbox import resource_names
from support.tools import PLAYBOOK_COMMANDS, REPO

STATE = "clone/terraform_scripts/local/terraform.tfstate"


def playing(box, ansible="2.20"):
    clone = box.clone()
    return clone, lambda *args, **options: box.run(PLAYBOOK_COMMANDS[ansible], *args, cwd=clone, **options)


def test_the_main_job(box, ansible):
    clone, play = playing(box, ansible)
    group = box.write("group.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": [
        {"debug": {"msg": "group={{ groups.just_created | default([]) | join(',') }}."}}]}])  # fmt: skip

    dry = play("site.yml", group, "--check")
    assert "Plan: 2 to add" in dry.stdout and "group=." in dry.stdout and not (box.root / STATE).exists()
    applied = play("site.yml", group, "-e", "instance_name=web")
    assert box.resources(STATE) == ["instance", "network"]
    assert "instance_name = web" in applied.stdout and "group=192.0.2.10." in applied.stdout
    assert "admin_password = (sensitive value)" in applied.stdout and "WARNING" not in applied.text
    assert play("site.yml", "-e", "instance_name=web").changed == 0
    assert play("site.yml", "-e", "tf_state=absent").changed == 1 and box.resources(STATE) == []
    assert box.run("git", "status", "--porcelain", cwd=clone).stdout == ""


def test_plan_then_apply_then_destroy(box):
    _, play = playing(box)
    digest = re.search(r"Digest: (\w+)", play("playbooks/plan.yml").stdout)[1]
    assert box.resources(STATE) == []
    play("playbooks/apply.yml", "-e", f"tf_plan_file=tfgate.tfplan tf_plan_digest={digest}")
    assert "2 to destroy" in play("playbooks/plan.yml", "-e", "tf_state=absent").stdout
    assert box.resources(STATE) == ["instance", "network"]
    play("playbooks/destroy.yml", "-e", "tf_plan_file=tfgate.tfplan")
    assert box.resources(STATE) == []
    assert "set tf_state_bucket" in play("site.yml", "-e", "provider=aws", ok=False).text
    assert "did you mean tf_project_path?" in play("site.yml", "-e", "tf_projectpath=infra", ok=False).text
    assert "did you mean terraform_destroy?" in play("site.yml", "-e", "tf_destroy=true", ok=False).text
    assert "no use for the variable tf_wipe; it takes" in play("site.yml", "-e", "tf_wipe=true", ok=False).text


def test_aws_example_on_moto(box, aws):
    _, play = playing(box)
    box.env |= aws.env
    bucket = aws.bucket()
    settings = f"provider=aws region=us-east-1 instance_name={bucket} tf_state_bucket={bucket}"

    def instance_states():
        found = aws.client("ec2").describe_instances(Filters=[{"Name": "tag:Name", "Values": [bucket]}])
        return [instance["State"]["Name"] for entry in found["Reservations"] for instance in entry["Instances"]]

    assert "addresses = [10.0.1." in play("site.yml", "-e", settings).stdout
    assert instance_states() == ["running"]
    source = {"backend_type": "s3", "backend_config": aws.backend(bucket, "tfgate/us-east-1/terraform.tfstate")}
    box.env["ANSIBLE_COLLECTIONS_PATH"] = str(REPO / "collections")
    hosts = box.inventory({"plugin": "tfgate.terraform.terraform_state", "hostnames": ["tag:Name"]} | source)
    assert hosts["_meta"]["hostvars"][bucket]["private_ip"].startswith("10.0.1.")
    play("site.yml", "-e", settings, "-e", "tf_state=absent")
    assert instance_states() == ["terminated"]
    assert resource_names(aws.objects(bucket)["tfgate/us-east-1/terraform.tfstate"]) == []


def test_google_example_is_valid(box):
    shutil.copytree(REPO / "terraform_scripts/google", box.project, ignore=shutil.ignore_patterns(".terraform*"))
    box.cli("init", "-backend=false")
    assert "The configuration is valid" in box.cli("validate")


def test_the_providers_names(box):
    assert "choose from local, aws, google, gce" in box.play("apply", provider="azure", ok=False).text
    box.env["TFGATE_STATE_BUCKET"] = "states"
    program = box.script("bin/terraform", 'echo "in $(basename "$PWD")" >&2; exit 1')
    assert "in google" in box.play("apply", "--check", provider="gce", terraform_binary_path=program, ok=False).text
