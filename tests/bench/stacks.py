"""Twelve converged stacks in three levels, beside bare plans and Terragrunt; and our own cost for each stack."""

import shutil

from support.tools import TOOLS

from .converged import PROJECT
from .scale import REPLAY, median_usage
from .timing import ROUNDS, compare

STACK = PROJECT + 'variable "upstream" { default = "none" }\noutput "id" { value = random_id.b[0].hex }\n'
MODULE = "tfgate.terraform.terraform_stacks"


def levels(count, width):
    """Each stack's name, and the name of the one above it."""
    return {f"s{n}": f"s{n - width}" if n >= width else None for n in range(count)}


def write_deployment(box, graph):
    """Each stack has a folder of its own, and they lie side by side."""
    stacks = {}
    for name, above in graph.items():
        box.write(f"stacks/{name}/main.tf", STACK)
        stacks[name] = {"path": f"stacks/{name}", "inputs": {"upstream": f"{above}.outputs.id"} if above else {}}
    return str(box.deploy(stacks))


def twelve_stacks(box):
    graph = levels(12, 4)
    for name, above in graph.items():
        box.write(f"bare/{name}/main.tf", STACK)
        box.module(project_path=f"bare/{name}")
        box.write(f"grunt/{name}/main.tf", STACK)
        wiring = f'dependency "up" {{ config_path = "../{above}" }}\ninputs = {{ upstream = dependency.up.outputs.id }}'
        box.write(f"grunt/{name}/terragrunt.hcl", wiring if above else "")
    terragrunt = (
        f"cd {box.root}/grunt && {TOOLS}/terragrunt/bin/terragrunt run --all --non-interactive "
        f"--parallelism 2 --tf-path {box.binary} --"
    )
    box.run("sh", "-c", f"{terragrunt} apply")
    source = write_deployment(box, graph)
    box.stacks()

    bare = f"cd {box.root}/bare && ls | xargs -P 2 -I @ {box.binary} -chdir=@ plan -input=false"
    tasks = {
        "bare plans, two at once": {"raw": bare, "changed_when": False},
        "tfgate": {MODULE: {"src": source, "binary_path": box.binary, "max_parallel": 2}},
        "Terragrunt": {"raw": f"{terragrunt} plan", "changed_when": False},
    }

    def playbook_of(task):
        def play():
            assert box.playbook([task]).changed == 0

        return play

    plays = {name: playbook_of(task) for name, task in tasks.items()}
    return compare("Twelve converged stacks", plays, target=1.15)["tfgate"] <= 1.15


def cost_of_each_stack(box):
    # The replay answers with one state, which is not that of any earlier stack.
    shutil.rmtree(box.root / ".tfgate", ignore_errors=True)
    box.main(STACK)
    box.module()
    box.write("plan.txt", box.cli("plan", "-no-color", "-out=../plan.tfplan"))
    replay = box.script("bin/terraform", REPLAY.format(root=box.root).replace("exit 2", "exit 0"))
    print(f"\nOur own cost for each converged stack (median of {ROUNDS}; targets: 8 ms, 45 MB, and 1.1 times for each)")
    costs = []
    for count in (50, 500):
        options = {"src": write_deployment(box, levels(count, 10)), "binary_path": replay, "max_parallel": 2}
        box.stacks(check=True, **options)
        seconds, own_seconds, megabytes = median_usage(box, "terraform_stacks", options)
        costs.append(own_seconds / count)
        replayed = f"{seconds / count * 1000:.1f} with the replay's script"
        print(f"  {count:>4} stacks  {costs[-1] * 1000:.1f} ms of CPU each ({replayed})  {megabytes:.0f} MB in all")
    return costs[1] <= min(1.1 * costs[0], 0.008) and megabytes < 45


def run(box):
    return all([twelve_stacks(box), cost_of_each_stack(box)])
