"""In a generated tree, a stack leaves the state and the files that plain Terraform does in a twin of it."""

import json

from support.trees import Tree, content

LOCK_FILE = ".terraform.lock.hcl"


def plain(box, folder, *args):
    """Runs Terraform with its data folder outside the tree."""
    box.run("env", f"TF_DATA_DIR={box.root}/data/{folder.name}", box.binary, *args, cwd=folder)


def comparable(state_text):
    state = json.loads(state_text)
    resources = {}
    for resource in state["resources"]:
        attributes = [instance["attributes"] for instance in resource["instances"]]
        if resource["type"] == "terraform_data":
            attributes = [each | {"id": "random"} for each in attributes]
        resources[resource["type"], resource["name"]] = attributes
    return state["outputs"], resources


def files_of(site):
    return {path: entry for path, entry in content(site).items() if not path.name.startswith("base.tfstate")}


def apply_in_rounds(box):
    for _ in range(2):
        planned = box.stacks(state="planned", plan_dir="plans")
        result = box.stacks(plan_dir="plans", plan_digest=planned["digest"])
        if result["stacks"]["s"]["status"] == "applied":
            break
    return result


def test_a_generated_stack(box, seed):
    site = box.root / "site"
    twin = Tree(site, seed)
    folder = twin.root / twin.stack
    stacks = {"s": {"path": str(folder)}}
    if "reads a state" in twin.features:
        stacks["z-base"] = {"path": "site/z-base"}
        plain(box, site / "z-base", "init")
        plain(box, site / "z-base", "apply", "-auto-approve")
    plain(box, folder, "init")
    plain(box, folder, "apply", "-auto-approve", f"-state={box.root}/twin.tfstate")
    site.rename(box.root / "twin")

    Tree(site, seed)
    twins_lock_file = box.root / "twin/tree" / twin.stack / LOCK_FILE
    if twin.needs_providers and twin.sees_whole_folders:
        # Plain Terraform finds its own lock file there, so here the user has committed it.
        (folder / LOCK_FILE).write_bytes(twins_lock_file.read_bytes())
    else:
        twins_lock_file.unlink(missing_ok=True)
    box.deploy(stacks)
    result = apply_in_rounds(box) if seed % 3 == 0 else box.stacks()

    assert "warnings" not in result
    assert comparable(box.stack_state("s")) == comparable((box.root / "twin.tfstate").read_text())
    assert files_of(site) == files_of(box.root / "twin")
