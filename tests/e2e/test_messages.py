"""An error names the cause, the place and the way out."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.projects import LOCAL_BACKEND, ONE


def test_a_folder_or_another_encoding_in_place_of_the_file(box):
    box.write("one/main.tf", ONE)
    assert "one is a folder; name the deployment file" in box.play("stacks", deployment="one", ok=False).text
    assert "one is a folder; name the file" in box.stacks(src=box.root / "one", ok=False)["msg"]
    (box.root / "deployment.yml").write_bytes(b"name: d\n# caf\xe9\nstacks: {a: {path: one}}\n")
    said = "deployment.yml:2: this line is not UTF-8 text; save"
    assert said in box.command("plan", ok=False).text
    assert said in box.play("stacks", deployment="deployment.yml", ok=False).text


def test_a_text_in_place_of_a_map_or_nothing_in_place_of_an_output(box):
    box.write("one/main.tf", ONE)
    box.deploy({"a": {"path": "one", "worker_hooks": True}})
    assert ":5: worker_hooks must be a map, such as {style: …}" in box.stacks(ok=False)["msg"]
    box.deploy({"a": {"path": "one"}})
    hosts = {"plugin": "tfgate.terraform.stacks", "src": "deployment.yml", "hosts": {"web": None}}
    assert "hosts.web is empty; name the output" in box.inventory(hosts, ok=False)


@pytest.mark.parametrize("line", ["text = “a”", "text = 'a'", "text = a", "text: a"])
@pytest.mark.parametrize("option", ["variables_files", "backend_config_files"])
def test_a_text_without_its_quotes(box, line, option):
    box.main(ONE + LOCAL_BACKEND)
    box.write("project/given.tfvars", line + "\n")
    message = box.refusal(**{option: ["given.tfvars"]})
    assert "given.tfvars:1: " in message and 'name = "text"' in message


def test_an_orphan_that_is_selected(box):
    box.write("one/main.tf", ONE)
    box.deploy({"a": {"path": "one"}, "cache": {"path": "one"}}, environments={"dev": {}})
    box.stacks()
    box.deploy({"a": {"path": "one"}}, environments={"dev": {}})
    assert "add retire: [dev/cache]" in box.stacks(state="absent", stacks=["dev/cache"], ok=False)["msg"]
    assert 'no stack "cash"' in box.stacks(stacks=["cash"], ok=False)["msg"]


def test_a_missing_bucket(box, aws):
    box.env |= aws.env
    box.write("one/main.tf", ONE)
    box.deploy({"a": {"path": "one", "backend": {"type": "s3", "config": {"bucket": "missing"}}}})
    assert "bootstrap: true" in box.stacks(check=True, ok=False)["msg"]


def test_the_second_of_two_who_apply_one_round(box):
    box.write("one/main.tf", ONE)
    box.deploy({"a": {"path": "one"}})
    planned = box.stacks(state="planned", plan_dir="plans")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: box.approve(planned, ok=None), range(2)))
    (second,) = [result for result in results if result.get("failed")]
    assert "an apply removes them" in second["msg"]


def test_ansibles_own_environment_is_no_value_for_a_deployment_file(box):
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s", "variables": {"text": "{{ environment }}"}}})
    assert "Ansible keeps that name for itself" in box.command("plan", ok=False).text
