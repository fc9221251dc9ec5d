"""terraform_output, tf_output, plan_stash, routing, terraform_install, and the same playbook on both modules."""

import hashlib
import io
import json
import os
import stat
import zipfile

import pytest
from support import servers
from support.projects import ONE
from support.sandbox import MODULE, values
from support.tools import TOOLS

OUTPUTS = ONE + 'output "list" { value = [1, 2] }\noutput "flag" { value = true }\n'


def test_terraform_output(both):
    both.main(OUTPUTS)

    def read(check=False, ok=True, **options):
        return both.call("terraform_output", both.options(**options), check, ok)

    assert read()["outputs"] == {} and read(check=True, workspace="dev")["stubbed_outputs"] == ["flag", "list", "text"]
    applied = both.module(workspace="dev")
    assert read(workspace="dev")["outputs"] == read(workspace="dev", check=True)["outputs"] == applied["outputs"]
    both.cli("workspace", "select", "dev")
    assert read(name="list")["value"] == [1, 2] and read(name="flag", format="raw")["value"] == "true"
    assert "use format: json" in read(ok=False, name="list", format="raw")["msg"]
    assert 'did you mean "list"' in read(ok=False, name="lsit")["msg"]
    state = "project/terraform.tfstate.d/dev/terraform.tfstate"
    assert values(read(project_path=None, state_file=state)["outputs"])["text"] == "first"
    assert "no such workspace" in read(ok=False, workspace="prod")["msg"]


def test_lookup_stash_and_action_group(box, ansible):
    box.main(OUTPUTS)
    box.env["ANSIBLE_SHOW_CUSTOM_STATS"] = "false"
    lookup = "query('tfgate.terraform.tf_output', 'text', 'list', project_path='project')"
    tasks = [
        {MODULE: {"state": "planned", "plan_file": "p"}},
        {"tfgate.terraform.plan_stash": {"path": "project/p", "var_name": "kept"}, "register": "stash"},
        {"set_fact": {"kept": "{{ stash.ansible_stats.data.kept }}"}, "no_log": True},
        {"tfgate.terraform.plan_stash": {"path": "project/loaded", "state": "load", "var_name": "kept"}},
        {MODULE: {"plan_file": "loaded"}},
        {"tfgate.terraform.terraform_output": {"name": "text"}, "register": "read"},
        {"assert": {"that": ["read.value == 'first'", f"{lookup} == ['first', [1, 2]]"]}},
    ]
    run = box.playbook(tasks, "-v", ansible=ansible, module_defaults={"group/" + MODULE: box.options()})
    assert "UEsDB" not in run.text, "the base64 of a zip is in the log"
    assert stat.S_IMODE((box.project / "loaded").stat().st_mode) == 0o600


def test_routing_needs_no_edit_of_the_playbook(box, ansible):
    box.main(ONE)
    box.env["ANSIBLE_COLLECTIONS_PATH"] += f":{next(TOOLS.glob('test/lib/python3.??/site-packages'))}"
    box.env["ANSIBLE_CALLBACKS_ENABLED"] = "tfgate.terraform.route"
    tasks = [
        step
        for name in ("community.general.terraform", "terraform")
        for step in ({name: box.options(), "register": "tf"}, {"assert": {"that": "tf.stubbed_outputs == ['text']"}})
    ]
    assert box.playbook(tasks, "--check", ansible=ansible).changed == 2


def test_an_ordinary_playbook_gives_the_same_outputs_and_state(box):
    project = """
        terraform {
          backend "local" {}
        }
        variable "name" { type = string }
        variable "sizes" { type = map(number) }
        variable "zone" { type = string }
        resource "terraform_data" "a" {
          for_each = var.sizes
          input    = "${var.name}-${var.zone}-${each.value}"
        }
        output "names" { value = [for a in terraform_data.a : a.output] }
        output "key" {
          value     = sha1(var.name)
          sensitive = true
        }"""
    seen = {}
    for module in ("community.general.terraform", MODULE):
        box.write(f"{module}/main.tf", project)
        box.write(f"{module}/zone.tfvars", 'zone = "b"')
        common = {
            "project_path": f"./{module}",
            "force_init": True,
            "complex_vars": True,
            "variables_files": ["zone.tfvars"],
            "backend_config": {"path": "kept.tfstate"},
        }
        steps = [({"a": 1, "b": 2}, "present"), ({"a": 1, "b": 2}, "present"), ({"a": 3}, "present"), ({}, "absent")]
        tasks = []
        for number, (sizes, state) in enumerate(steps):
            record = (
                "{{ [tf.changed, tf.outputs, tf.state, tf.workspace, lookup('file', file) | from_json] | to_json }}"
            )
            tasks += [
                {module: common | {"state": state, "variables": {"name": "web", "sizes": sizes}}, "register": "tf"},
                {"copy": {"content": record, "dest": f"{module}/{number}.json"}},
            ]
        box.playbook(tasks, vars={"file": f"{module}/kept.tfstate"})
        seen[module] = [comparable(*json.loads(path.read_text())) for path in sorted(box.root.glob(f"{module}/?.json"))]
    assert seen[MODULE] == seen["community.general.terraform"]
    assert [step[0] for step in seen[MODULE]] == [True, False, True, True]


def comparable(*result_and_state):
    *result, state = result_and_state
    instances = [(i["index_key"], i["attributes"]["output"]) for r in state["resources"] for i in r["instances"]]
    return [*result, state["outputs"], instances]


@pytest.mark.parametrize(("product", "folder"), [("terraform", "1.9.8"), ("tofu", "v1.9.8")])
def test_terraform_install(box, product, folder):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr(product, "#!/bin/sh\necho installed\n")
    machine = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    name = f"{product}_1.9.8_linux_{machine}.zip"
    sums = f"{'0' * 64}  other.zip\n{hashlib.sha256(archive.getvalue()).hexdigest()}  {name}\n"
    files = {f"/{folder}/{name}": b"tampered", f"/{folder}/{product}_1.9.8_SHA256SUMS": sums.encode()}
    box.write(".terraform-version", "\ufeff# pinned\r\nv1.9.8\r\n")
    tasks = [{"import_role": {"name": "tfgate.terraform.terraform_install"}}]

    with servers.http(lambda _method, path, *_: (200, files[path])) as mirror:
        settings = {"terraform_install_mirror": mirror, "terraform_install_dir": str(box.root / "tools")}
        settings["terraform_install_product"] = product
        assert "did not match" in box.playbook(tasks, vars=settings, ok=False).text
        assert not list(box.root.glob("tools/*/*"))
        files[f"/{folder}/{name}"] = archive.getvalue()
        box.playbook(tasks, "--check", vars=settings, ansible="2.15" if product == "tofu" else "2.20")
    assert box.run(box.root / f"tools/{product}-1.9.8/{product}").stdout == "installed\n"
    assert box.playbook(tasks, vars=settings | {"terraform_install_version": "1.9.8"}).changed == 0
    facts = [{"set_fact": {"ansible_hostname": "web1", "cacheable": True}}, tasks[0] | {"delegate_to": "localhost"}]
    elsewhere = {"terraform_install_mirror": f"file://{box.root}/mirror", "terraform_install_dir": f"{box.root}/again"}
    for path, content in files.items():
        box.write(f"mirror{path}", "").write_bytes(content)
    box.playbook([*facts, {"assert": {"that": "ansible_facts.hostname == 'web1'"}}], vars=settings | elsewhere)
    assert "no exact version" in box.playbook(tasks, vars={"terraform_install_version": "latest"}, ok=False).text
