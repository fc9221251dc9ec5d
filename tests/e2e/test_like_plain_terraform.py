"""In a generated tree, a stack's outputs and written files are those of plain Terraform in a copy."""

import json
from pathlib import Path

from support.sandbox import values
from support.trees import Tree, content, describe


def test_a_generated_stack(box, seed):
    plain, ours = Tree(box.root / "plain/tree", seed), Tree(box.root / "ours/tree", seed)
    box.cli("init", cwd=plain.root / plain.stack)
    box.cli("apply", "-auto-approve", cwd=plain.root / plain.stack)
    expected = json.loads((plain.root / plain.stack / "terraform.tfstate").read_text())["outputs"]

    stack = {"path": str(ours.stack)}
    source = box.write("ours/deployment.yml", {"name": "d", "base_path": "tree", "stacks": {"s": stack}})
    own_before = content(ours.root / ours.stack)
    approval = {}
    if seed % 3 == 0:
        planned = box.stacks(src=source, state="planned", plan_dir="../plans")
        approval = {"plan_dir": "../plans", "plan_digest": planned["digest"]}
    result = box.stacks(src=source, **approval)
    assert values(result["stacks"]["s"]["outputs"]) == values(expected) and "warnings" not in result

    assert content(ours.root / ours.stack) == own_before
    left = content(ours.root)
    for path in map(Path, result["stacks"]["s"]["written"]):
        name = Path(str(path).rpartition(f"{ours.root}/")[2])
        left[name] = describe(path)
        if not path.is_symlink():
            left |= {name / within: entry for within, entry in content(path).items()}
    assert left == content(plain.root)
