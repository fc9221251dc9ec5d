"""only_changed with one leaf edited: beside bare plans and Terragrunt, and at ten times the size."""

import resource

from support.projects import LOCAL_BACKEND
from support.sandbox import statuses
from support.tools import TOOLS

from .scale import median_usage
from .stacks import MODULE, STACK, levels
from .timing import ROUNDS, compare

EDIT = 'resource "null_resource" "edited" {}\n'
SMALL_STACK = 'variable "upstream" { default = "" }\nresource "terraform_data" "a" {}\noutput "id" { value = "x" }\n'


def write_deployment(box, graph, text):
    stacks = {}
    for name, above in graph.items():
        box.write(f"stacks/{name}/main.tf", text)
        stacks[name] = {"path": f"stacks/{name}", "inputs": {"upstream": f"{above}.outputs.id"} if above else {}}
    return {"src": str(box.deploy(stacks)), "binary_path": box.binary, "max_parallel": 2, "only_changed": True}


def beside_the_rivals(box):
    graph = levels(48, 16)
    options = write_deployment(box, graph, STACK)
    box.command("lock")
    box.stacks(**options)
    for name, above in graph.items():
        box.write(f"grunt/{name}/main.tf", STACK)
        box.write(f"grunt/{name}/backend.tf", LOCAL_BACKEND)
        # Terragrunt plans in a checkout of its own.
        state = f'remote_state {{\n backend = "local"\n config = {{ path = "{box.root}/{name}.tfstate" }}\n}}\n'
        wiring = f'dependency "up" {{ config_path = "../{above}" }}\ninputs = {{ upstream = dependency.up.outputs.id }}'
        box.write(f"grunt/{name}/terragrunt.hcl", state + (wiring if above else ""))
        box.write(f"bare/{name}/main.tf", STACK)
        box.module(project_path=f"bare/{name}")
    grunt = box.root / "grunt"
    box.write("grunt/.gitignore", ".terra*\n*.tfstate*\n")
    box.commit(grunt)
    terragrunt = f"cd {grunt} && {TOOLS}/terragrunt/bin/terragrunt run --all --non-interactive --parallelism 2"
    box.run("sh", "-c", f"{terragrunt} --tf-path {box.binary} -- apply")
    box.run("git", "checkout", "-q", "-b", "edit", cwd=grunt)
    for folder in ("stacks", "grunt", "bare"):
        box.write(f"{folder}/s47/main.tf", STACK + EDIT)
    box.run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qam", "edit", cwd=grunt)

    def playbook_of(task, sign):
        def play():
            assert sign in box.playbook([task], "-v").stdout

        return play

    bare = f"cd {box.root}/bare && ls | xargs -P 2 -I @ {box.binary} -chdir=@ plan -input=false"
    affected = f"{terragrunt} --filter-affected --tf-path {box.binary} -- plan"
    plays = {
        "bare plans, two at once": playbook_of({"raw": bare}, "null_resource.edited"),
        "tfgate": playbook_of({MODULE: options, "check_mode": True}, "null_resource.edited"),
        "Terragrunt, affected": playbook_of({"raw": affected}, "null_resource.edited"),
    }
    ratios = compare("One leaf of 48 stacks edited", plays, target=0.2)
    return ratios["tfgate"] <= min(0.2, ratios["Terragrunt, affected"])


def at_scale(box):
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    print(
        f"\nOne leaf edited, with 1,024 files open at most (median of {ROUNDS}; target: no more for each, under 100 MB)"
    )
    costs = []
    for count in (48, 480):
        options = write_deployment(box, levels(count, 16), SMALL_STACK)
        box.stacks(**options)
        box.write(f"stacks/s{count - 1}/main.tf", SMALL_STACK + 'resource "terraform_data" "edited" {}')
        assert list(statuses(box.stacks(check=True, **options)).values()).count("skipped") == count - 1
        seconds, _, megabytes = median_usage(box, "terraform_stacks", options)
        costs.append(seconds / count)
        print(f"  {count:>4} stacks  {costs[-1] * 1000:.1f} ms of CPU each  {megabytes:.0f} MB in all")
    return costs[1] <= costs[0] and megabytes < 100


def run(box):
    return all([beside_the_rivals(box), at_scale(type(box)(box.root / "scale"))])
