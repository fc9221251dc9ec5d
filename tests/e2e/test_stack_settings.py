"""Retries, targets, formats, promotion, drift and submodules; and what a person reads."""

from support.projects import DOWNSTREAM, ONE, TWO, UPSTREAM
from support.sandbox import actions, resource_names, statuses

RETRY = {"errors": ["try (it )?again"], "delay": "1ms"}


def flaky(box, failures):
    """Its provisioner fails so many times."""
    count = box.root / "attempts"
    command = f"echo >>{count}; [ $(wc -l <{count}) -gt {failures} ] || {{ echo try again; exit 1; }}"
    return ONE + f'resource "terraform_data" "flaky" {{\n provisioner "local-exec" {{ command = "{command}" }}\n}}'


def attempts(box):
    return len((box.root / "attempts").read_text())


def test_a_retry_plans_again_and_gives_up(box):
    box.main(flaky(box, 4))
    assert "try again" in box.refusal(retry=RETRY | {"errors": ["another"]}) and attempts(box) == 1
    assert "try again" in box.refusal(retry=RETRY | {"attempts": 2}) and attempts(box) == 3
    result = box.module(retry=RETRY)
    assert result["changed"] and "attempt 1 of 3 failed" in result["warnings"][0] and attempts(box) == 5
    assert "retry.errors" in box.refusal(retry={"errors": ["("]})


def test_a_retry_asks_the_gate_again(box):
    box.write("s/main.tf", flaky(box, 1))
    box.deploy({"s": {"path": "s", "retry": RETRY, "forbid": [{"address": "*", "operations": ["delete"]}]}})
    result = box.stacks(ok=False)
    assert "terraform_data.flaky" in result["msg"] and attempts(box) == 1 and result["changed"]
    box.deploy({"s": {"path": "s", "retry": RETRY}})
    assert statuses(box.stacks()) == {"s": "applied"}


def test_an_approved_plan_is_retried_only_if_it_changed_nothing(box):
    box.write("s/main.tf", flaky(box, 1))
    box.deploy({"s": {"path": "s", "retry": RETRY}})
    box.stacks(state="planned", plan_dir="plans")
    assert "it is not retried" in box.stacks(plan_dir="plans", ok=False)["msg"] and attempts(box) == 1

    once = f'[ "$1" = apply ] && mkdir {box.root}/once 2>/dev/null && {{ echo "Error: try it again" >&2; exit 1; }}'
    box.binary = box.script("bin/terraform", f'{once}\nexec {box.binary} "$@"')
    box.stacks(state="planned", plan_dir="plans")
    assert statuses(box.stacks(plan_dir="plans")) == {"s": "applied"} and (box.root / "once").exists()


def test_a_stack_takes_terraforms_flags(box):
    box.write("s/main.tf", TWO)
    settings = {"path": "s", "parallelism": 1, "refresh": False, "extra_args": {"plan": ["-var=text=flagged"]}}
    box.deploy({"s": settings | {"targets": ["terraform_data.a"]}})
    assert box.stacks()["stacks"]["s"]["outputs"]["text"]["value"] == "flagged"
    assert resource_names(box.stack_state("s")) == ["a"]
    box.deploy({"s": settings | {"replace": "terraform_data.a"}})
    assert actions(box.stacks(check=True)["stacks"]["s"]) == {
        "terraform_data.a": "replace",
        "terraform_data.b": "create",
    }
    box.deploy({"s": {"path": "s", "targets": ""}})
    assert "targets is an empty string" in box.stacks(state="absent", ok=False)["msg"]


def test_an_input_has_a_format(box):
    box.write("up/main.tf", UPSTREAM)
    box.write("down/main.tf", DOWNSTREAM)

    def deploy(output, text):
        down = {"path": "down", "inputs": {"upstream": {"from": f"up.outputs.{output}", "format": text}}}
        box.deploy({"up": {"path": "up"}, "down": down})

    deploy("id", "web-%s-100%%")
    assert "web-(known after apply)-100%" in box.stacks(check=True)["stacks"]["down"]["plan"]["text"]
    stacks = box.stacks()["stacks"]
    assert stacks["down"]["outputs"]["seen"]["value"] == f"web-{stacks['up']['outputs']['id']['value']}-100%"
    deploy("ids", "web-%s")
    assert "format takes a string" in box.stacks(ok=False)["msg"]
    deploy("id", "web-%d")
    assert "format needs one %s" in box.stacks(ok=False)["msg"]


def test_promotion(box):
    box.write("s/main.tf", flaky(box, 1))
    box.write("pinned/main.tf", ONE)
    prod = {"after": ["dev"], "keep": True, "stacks": {"s": {"sources": [{"dir": "pinned"}]}}}
    box.deploy({"s": {"path": "s"}}, environments={"prod": prod, "dev": {}})
    assert statuses(box.stacks(check=True)) == {"dev/s": "ready", "prod/s": "deferred"}
    assert statuses(box.stacks(check=True, environments=["prod"])) == {"prod/s": "ready"}
    assert statuses(box.stacks(ok=False)) == {"dev/s": "failed", "prod/s": "blocked"}
    box.stacks()
    assert statuses(box.stacks(state="absent", environments=["dev", "prod"])) == {
        "dev/s": "applied",
        "prod/s": "unchanged",
    }
    assert resource_names(box.stack_state("prod/s")) == ["a"]


def test_drift_is_told_from_code_that_is_not_applied(both):
    both.write("a/main.tf", f'resource "local_file" "f" {{\n filename = "{both.root}/made"\n content = "x"\n}}')
    both.write("b/main.tf", ONE)
    both.deploy({"a": {"path": "a"}, "b": {"path": "b"}})
    both.stacks(fail_on_changes=True)
    assert both.stacks(check=True, fail_on_changes=True)["drift"] == []
    (both.root / "made").unlink()
    both.write("b/main.tf", TWO)
    result = both.stacks(check=True, fail_on_changes=True, ok=False)
    assert result["drift"] == [{"stack": "a", "address": "local_file.f", "action": "delete"}]
    assert "a: drift: 1 changed outside Terraform: local_file.f" in result["msg"]
    assert "b: code that is not applied (1 to add" in result["msg"]
    both.main(ONE)
    assert "code that is not applied" in both.refusal(check=True, fail_on_changes=True)


def test_a_git_source_has_its_submodules(box):
    box.write("modules/main.tf", ONE)
    box.commit(box.root / "modules")
    box.write("repo/main.tf", 'module "m" { source = "./vendor" }')
    box.commit(box.root / "repo")
    box.run(
        "git", "-c", "protocol.file.allow=always", "submodule", "add", "../modules", "vendor", cwd=box.root / "repo"
    )
    box.commit(box.root / "repo")
    box.deploy({"s": {"sources": [{"git": {"url": "repo"}}]}})
    box.stacks()
    box.write("repo/vendor/main.tf", TWO)
    box.commit(box.root / "repo/vendor")
    box.commit(box.root / "repo")
    assert "submodules: false" in box.stacks(ok=False)["msg"]
    box.run("git", "pull", "-q", box.root / "repo/vendor", "main", cwd=box.root / "modules")
    box.stacks()
    assert resource_names(box.stack_state("s")) == ["a", "b"]


def test_the_role_prints_a_plain_table_and_a_short_failure(box, ansible):
    box.write("a/main.tf", ONE)
    box.write("b/main.tf", ONE)
    box.deploy({"a": {"path": "a"}, "b": {"path": "b"}})
    box.stacks()
    box.write("b/main.tf", ONE.replace("first", "second"))
    shown = box.play("stacks", ansible=ansible, deployment="deployment.yml").stdout
    assert "\nSTACK  STATUS " in shown and "\n  b.text = second\n" in shown and "a.text" not in shown
    assert "\n  a.text = first\n" in box.play("stacks", "-v", ansible=ansible, deployment="deployment.yml").stdout

    box.write("b/bad.tf", 'output "bad" { value = var.nothing }')
    role = {"include_role": {"name": "tfgate.terraform.terraform_stacks"}}
    check = {"assert": {"that": ["tf_output is failed", "tf_output.stacks.a.status == 'unchanged'"]}}
    variables = {"terraform_stacks_src": "deployment.yml"}
    shown = box.playbook([{"block": [role], "rescue": [check]}], ansible=ansible, vars=variables).stdout
    (fatal,) = [line for line in shown.splitlines() if line.startswith("fatal:")]
    assert "undeclared input variable" in fatal and len(fatal) < 600


def test_imports_and_moves_are_counted(box):
    box.write("s/main.tf", 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" {}')
    box.deploy({"s": {"path": "s"}})
    box.stacks()
    resources = "".join(f'resource "terraform_data" "{name}" {{}}\n' for name in "cde")
    moves = "".join(f"moved {{\n from = terraform_data.{a}\n to = terraform_data.{b}\n}}\n" for a, b in ("ac", "bd"))
    box.write("s/main.tf", resources + moves + 'import {\n to = terraform_data.e\n id = "x"\n}')
    assert "1 to import; 2 to move" in box.stacks(check=True)["brief"]
