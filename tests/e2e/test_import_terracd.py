"""Where terracd's ways are not tfgate's own. Its examples are in test_gitops.py."""

import json
import shutil

from support.projects import ONE, TWO


def terracd(box, ok=True, **config):
    """The file is in a folder of its own, and the command is typed in another."""
    path = box.write("etc/config.yml", {"sources": [{"dir": "src"}]} | config)
    return box.call("terraform_gitops", {"src": str(path), "_tfgate_current": str(box.root)}, ok=ok)


def test_paths_start_at_the_current_folder_and_later_sources_overwrite(box):
    box.write("src/main.tf", ONE)
    box.write("later/main.tf", TWO + 'output "near" { value = file("../given.txt") }')
    box.write("runtime/given.txt", "from the working directory")
    box.script("hook.sh", "touch hooked")
    hooks = {"success": {"command": {"command": "./hook.sh"}}}
    sources = [{"dir": "src"}, {"dir": "later"}]
    result = terracd(box, working_directory="runtime", sources=sources, termination_hooks=hooks)
    assert box.resources("runtime/state/terraform.tfstate") == ["a", "b"] and (box.root / "hooked").exists()
    assert result["stacks"]["main"]["outputs"]["near"]["value"] == "from the working directory"
    box.script("hook.sh", "exit 1")
    failed = terracd(box, False, working_directory="runtime", sources=sources, termination_hooks=hooks)
    assert "The success hook failed" in failed["msg"]
    box.write("etc/src/main.tf", ONE)
    shutil.rmtree(box.root / "src")
    assert "src starts at the current folder" in terracd(box, ok=False)["msg"]


def test_a_state_is_found_where_terracd_or_the_first_release_left_it(box):
    box.main(ONE)
    box.module()
    state = (box.project / "terraform.tfstate").read_text()
    relative = ONE + 'terraform {\n backend "local" { path = "../kept.tfstate" }\n}'
    for text, place in (
        (ONE, "etc/state/terraform.tfstate"),
        (relative, "kept.tfstate"),
        (relative, "code/kept.tfstate"),
    ):
        box.write("code/src/main.tf", text)
        kept = box.write(place, state)
        assert not terracd(box, sources=[{"dir": "code/src"}])["changed"], place
        kept.unlink()
    box.write("kept.tfstate", state)
    box.write("code/kept.tfstate", json.dumps(json.loads(state) | {"lineage": "another"}))
    assert "keep the right one" in terracd(box, ok=False, sources=[{"dir": "code/src"}])["msg"]


def test_a_module_follows_its_branch_and_brings_its_protections(box):
    module = 'resource "terraform_data" "db" {{ triggers_replace = {} }}'
    box.write("module/main.tf", module.format(1))
    rule = {"resource_address": "module.m.terraform_data.db", "operations": ["delete"]}
    box.write("module/db.terracd-fo.yml", {"forbidden_operations": [rule]})
    box.commit(box.root / "module")
    box.write("src/main.tf", f'module "m" {{ source = "git::file://{box.root}/module?ref=main" }}')
    terracd(box)
    box.write("module/main.tf", module.format(2))
    box.commit(box.root / "module")
    assert "refuses to replace module.m.terraform_data.db" in terracd(box, ok=False)["msg"]


def test_a_destroy_runs_once(box):
    box.write("src/main.tf", ONE)
    config = {"command": "destroy", "recurrence": {"min_interval": "1ms"}, "state_store": {"fs": {"enabled": True}}}
    assert [terracd(box, **config)["outcome"]["result"] for _ in range(2)] == ["success", "skip"]
