"""A stack with a 110 MB node_modules, in two environments: our own time in a dry run, and the memory of a round."""

import os
import shutil

from .scale import REPLAY, median_usage, worker_usage
from .timing import ROUNDS

# Enough outputs that the answer is larger than a pipe, which worker_usage needs.
STACK = 'resource "terraform_data" "a" {}\noutput "text" { value = join("", [for i in range(1000) : "0123456789"]) }'
MEGABYTE = 1 << 20


def fill(box, files, size):
    folder = box.root / "stack/node_modules"
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(files):
        path = folder / f"package-{number // 10}/file-{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(size // files))


def run(box):
    box.write("stack/main.tf", STACK)
    box.main(STACK)
    box.module()
    box.write("plan.txt", box.cli("plan", "-no-color", "-out=../plan.tfplan"))
    replay = box.script("bin/terraform", REPLAY.format(root=box.root).replace("exit 2", "exit 0"))
    environments = {"dev": {}, "prod": {}}
    in_place = str(box.deploy({"s": {"path": "stack"}}, "in-place.yml", environments=environments))
    source = str(box.deploy({"s": {"path": "stack", "copy": True}}, environments=environments))

    print(f"\nOur own CPU time in a dry run in a copy (median of {ROUNDS}; target: 1.25 times for as many files)")
    later = {}
    for files, size in ((200, 1), (200, 110), (10_000, 1), (10_000, 110)):
        fill(box, files, size * MEGABYTE)
        options = {"src": source, "binary_path": replay, "work_dir": f"work-{files}-{size}"}
        first = worker_usage(box, "terraform_stacks", options).seconds
        later[files, size] = median_usage(box, "terraform_stacks", options).seconds
        print(f"  {files:>6} files, {size:>3} MB  {later[files, size]:.3f} s  (the first: {first:.3f} s)")

    seconds = median_usage(box, "terraform_stacks", {"src": in_place, "binary_path": replay}).seconds
    print(f"  the last, in place    {seconds:.3f} s")

    options = {"src": source, "binary_path": box.binary, "plan_dir": "plans"}
    planning = worker_usage(box, "terraform_stacks", options).megabytes
    applying = worker_usage(box, "terraform_stacks", options, check=False).megabytes
    print(
        f"A round with 10,000 files of 110 MB (target: under 100 MB)\n  plan {planning:.0f} MB, apply {applying:.0f} MB"
    )
    return max(planning, applying) < 100 and all(later[files, 110] <= 1.25 * later[files, 1] for files in (200, 10_000))
