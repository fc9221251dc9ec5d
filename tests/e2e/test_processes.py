"""Terraform's processes are almost all of a run's cost, so each job's are counted."""

import shutil
from collections import Counter

import pytest
from support.projects import LOCAL_BACKEND, ONE
from support.sandbox import Sandbox

GATED = {"forbid": [{"address": "*", "operations": ["invoke"]}], "report": "report.html"}
SECRET = 'output "key" {{\n value = {}\n sensitive = true\n}}'


@pytest.mark.parametrize("more", [{}, GATED], ids=["plain", "with rules and a report"])
def test_a_project(both, more):
    both.main(ONE + LOCAL_BACKEND + 'resource "null_resource" "with_a_provider" {}')
    commands = both.count_processes()
    task = {"force_init": True, "backend_config": {"path": "x.tfstate"}, "workspace": "dev"} | more
    both.module(**task)
    commands()

    def commands_of(text, **options):
        both.module(variables={"text": text}, **task, **options)
        return commands()

    assert commands_of("first") == ["plan"]
    assert commands_of("second", check=True) == ["plan"]
    assert commands_of("second") == ["plan", "apply"]
    assert commands_of("third", state="planned", plan_file="p") == ["plan"]
    assert commands_of("third", plan_file="p") == ["apply"]
    both.write("project/secret.tf", SECRET.format('"hunter2"'))
    assert both.module(variables={"text": "third"}, **task)["outputs"]["key"]["value"] == "hunter2"
    assert commands() == ["plan", "apply"]
    both.write("project/secret.tf", SECRET.format("uuid()"))
    assert commands_of("third") == ["plan", "apply", "output"]
    assert commands_of("third", state="absent") == ["plan", "apply"]


def test_show_runs_once_where_the_plans_file_is_not_enough(tmp_path):
    old = Sandbox(tmp_path, "terraform-1.5")
    old.main(ONE)
    commands = old.count_processes()
    old.module(state="planned", plan_file="p")
    assert commands() == ["version", "init", "plan", "show"]
    old.module(plan_file="p")
    assert commands() == ["show", "apply"]


def test_a_saved_plan_gets_the_providers_that_have_gone_since(box):
    box.main('resource "null_resource" "a" {}')
    box.module(state="planned", plan_file="p")
    shutil.rmtree(box.project / ".terraform/providers")
    box.module(plan_file="p")
    assert box.resources() == ["a"]


def test_a_round(box):
    box.write("s/main.tf", ONE + 'resource "null_resource" "with_a_provider" {}')
    box.deploy({name: {"path": "s"} for name in "abc"})
    commands = box.count_processes()
    planned = box.stacks(state="planned", plan_dir="plans")
    assert Counter(commands()) == {"version": 1, "init": 3, "plan": 3}
    box.approve(planned)
    assert commands() == ["apply"] * 3


def test_a_new_agent_adds_only_the_ledger_and_installs_a_provider_once(box, aws):
    box.env |= aws.env
    config = aws.backend(aws.bucket())
    del config["key"]
    for name in "abc":
        box.write(f"{name}/main.tf", 'resource "null_resource" "a" {}')
    box.deploy({name: {"path": name} for name in "abc"}, defaults={"backend": {"type": "s3", "config": config}})
    box.stacks()
    shutil.rmtree(box.root / ".tfgate")
    commands = box.count_processes()
    box.stacks(check=True)
    assert Counter(commands()) == Counter(version=1, init=3, plan=3) + Counter(init=1, state=1)
    assert len([path for path in box.root.glob(".tfgate/**/terraform-provider-null*") if path.is_file()]) <= 1
