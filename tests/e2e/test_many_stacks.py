"""for_each, expressions, patterns, generated files and modules from a registry."""

import json
import shutil

import pytest
from support.projects import ONE
from support.registry import registry
from support.sandbox import resource_names, statuses, values
from support.tools import REPO

ROUND = {"state": "planned", "plan_dir": "plans"}
ECHO = 'variable "given" {}\noutput "got" { value = var.given }\n'


def edit(box, old, new):
    path = box.root / "deployment.yml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def with_one_approval(box, **options):
    planned = box.stacks(cover_previews=True, **ROUND, **options)
    applied = box.approve(planned, **options)
    assert applied["deferred"] == []
    return applied


def test_the_example_comes_up_with_one_approval_gains_a_tenant_and_retires_one(box):
    shutil.copytree(REPO / "terraform_scripts/tenants", box.root, dirs_exist_ok=True)
    assert len((box.root / "deployment.yml").read_text().splitlines()) < 40
    box.write(".gitignore", "tmp\n")
    box.commit(box.root)
    up = with_one_approval(box)
    assert set(statuses(up).values()) == {"applied"} and len(up["stacks"]) == 10
    assert (
        '"gateway": "10.2.0.1"' in (box.root / ".tfgate/state/tenants/prod/tenant-acme/terraform.tfstate").read_text()
    )

    # The new key is no rename of the removed one.
    edit(box, "globex: {}", "hooli: {}")
    box.commit(box.root)
    grown = with_one_approval(box, environments=["d*"])
    assert statuses(grown)["dev/tenant-hooli"] == "applied" and statuses(grown)["dev/tenant-globex"] == "orphaned"
    assert values(grown["stacks"]["dev/portal"]["outputs"]) == {"tenants": ["acme", "hooli", "initech"]}

    edit(box, "name: tenants", "name: tenants\nretire: [tenant-globex]")
    retired = with_one_approval(box, environments=["dev"], stacks=["tenant-*"])
    assert statuses(retired)["dev/tenant-globex"] == "retired" and "dev/portal" not in retired["stacks"]
    again = box.stacks(check=True, environments=["dev"], only_changed=True)
    assert set(statuses(again).values()) == {"skipped", "retired"}


def test_an_expression_has_terraforms_types_and_a_preview_has_typed_stubs(both):
    both.write(
        "up/main.tf",
        """
        resource "terraform_data" "a" {}
        output "id" { value = terraform_data.a.id }
        output "zones" { value = toset(["b", "a"]) }
        output "odd" { value = "\\"$${x}\\" %%{y} ../z" }
        output "none" { value = null }
        """,
    )
    typed = "type = object({size = number, zones = map(string), odd = string, ids = list(string), none = string})"
    both.write("down/main.tf", ECHO.replace("{}", f"{{ {typed} }}"))
    text = """{
      size = length(up.outputs.id), zones = {for key, zone in up.outputs.zones : key => upper(zone)}
      odd = up.outputs.odd, ids = split("-", up.outputs.id), none = coalesce(up.outputs.none, "default")
    }"""
    both.deploy({"up": {"path": "up"}, "down": {"path": "down", "inputs": {"given": {"expr": text}}}})
    previewed = both.stacks(check=True)
    assert statuses(previewed)["down"] == "deferred" and "warnings" not in previewed
    assert values(previewed["stacks"]["down"]["outputs"])["got"]["size"] == 0
    got = values(both.stacks()["stacks"]["down"]["outputs"])["got"]
    assert len(got.pop("ids")) == 5
    assert got == {"size": 36, "zones": {"a": "A", "b": "B"}, "odd": '"${x}" %{y} ../z', "none": "default"}
    assert set(statuses(both.stacks(state="absent")).values()) == {"applied"}


def test_a_secret_stays_one_through_an_expression_and_out_of_its_errors(box):
    box.write("up/main.tf", 'output "key" {\n value = "hunter2-canary"\n sensitive = true\n}')
    box.write("down/main.tf", ECHO)

    def deploy(text):
        box.deploy({"up": {"path": "up"}, "down": {"path": "down", "inputs": {"given": {"expr": text}}}})

    deploy("base64encode(up.outputs.key)")
    assert 'add `sensitive = true` to variable "given"' in box.stacks(ok=False)["msg"]
    box.write("down/main.tf", 'variable "given" { sensitive = true }')
    deploy("cidrhost(upper(up.outputs.key), 1)")
    for check in (True, False):
        failed = box.stacks(check=check, ok=False)
        assert "deployment.yml:9:15: Error in function call" in failed["msg"] and "CANARY" not in json.dumps(failed)


def test_generated_files_are_there_for_the_run_alone_and_overwrite_nothing(both):
    both.write(
        "s/main.tf", 'resource "local_file" "a" {\n filename = "${var.made}.out"\n content = file("note.txt")\n}'
    )
    stack = {"path": "s", "variables": {"made": "x"}, "generate": {"more.tf": 'variable "made" {}', "note.txt": "${a}"}}
    both.deploy(
        {"a": stack, "b": stack | {"variables": {"made": "y"}, "generate": stack["generate"] | {"note.txt": "b"}}}
    )
    planned = both.stacks(**ROUND)
    assert [path.name for path in (both.root / "s").iterdir()] == ["main.tf"]
    edit(both, "note.txt: b", "note.txt: other")
    assert "a generated file of b has changed since the plan" in both.approve(planned, ok=False)["msg"]
    edit(both, "note.txt: other", "note.txt: b")
    both.approve(planned)
    found = {path.name: path.read_text() for path in (both.root / "s").glob("*.out")}
    assert found == {"x.out": "${a}", "y.out": "b"} and len(list((both.root / "s").iterdir())) == 3

    both.write("s/note.txt", "mine")
    assert "generate would overwrite s/note.txt" in both.stacks(ok=False)["msg"]
    assert (both.root / "s/note.txt").read_text() == "mine"


@pytest.mark.parametrize("is_edited", [False, True])
def test_what_a_killed_run_has_generated_goes_unless_the_user_has_made_it_theirs(box, is_edited):
    box.write("s/main.tf", ONE)
    kill = {"before_plan": ["kill -9 $PPID"]}
    box.deploy({"s": {"path": "s", "generate": {"more.tf": 'output "more" { value = 1 }'}, "hooks": kill}})
    box.stacks(ok=False)
    assert (box.root / "s/more.tf").exists()
    if is_edited:
        box.write("s/more.tf", 'output "more" { value = 2 }')
    box.deploy({"s": {"path": "s"}})
    assert values(box.stacks()["stacks"]["s"]["outputs"]).get("more") == (2 if is_edited else None)
    assert (box.root / "s/more.tf").exists() == is_edited


def test_a_registry_module_is_the_root_module_and_a_round_keeps_its_version(both):
    def files(version):
        return {
            "stack/main.tf": 'variable "given" {}\n'
            f'resource "terraform_data" "a" {{ input = [var.given, "{version}"] }}\n'
            'module "shared" { source = "../shared" }\noutput "version" { value = module.shared.version }',
            "shared/main.tf": f'output "version" {{ value = "{version}" }}',
        }

    def version_in(result):
        return values(result["stacks"]["p-a"]["outputs"])["version"]

    with registry(both) as served:
        served.publish("1.4.0", files("1.4.0"))
        source = {"module": {"source": served.source + "//stack", "version": "~> 1.4"}}
        both.deploy({"p": {"sources": [source], "for_each": ["a", "b"], "each": "given"}})
        planned = both.stacks(**ROUND)
        assert served.downloads == 1
        served.publish("1.5.0", files("1.5.0"))
        shutil.rmtree(both.root / ".tfgate")
        assert version_in(both.approve(planned)) == "1.4.0"
        (resource,) = json.loads(both.stack_state("p-a"))["resources"]
        assert "module" not in resource and resource_names(both.stack_state("p-b")) == ["a"]
        assert version_in(both.stacks(only_changed=True)) == "1.5.0"

        edit(both, "~> 1.4", "1.5.0")
        both.stacks(check=True)
        before = served.downloads
        assert not both.stacks(check=True)["changed"] and served.downloads == before
        edit(both, "1.5.0", "9.0.0")
        assert "deployment.yml:5: p-a: fetching the module" in both.stacks(check=True, ok=False)["msg"]
