"""What Terraform does, says and needs is understood as plain Terraform means it."""

import json
import re
import shutil

import pytest
from support.projects import ONE, TWO
from support.sandbox import HANG, MODULE, Sandbox, actions, longer_and_longer, resource_names, statuses, values
from support.tools import BINARIES

SLOW = """
resource "null_resource" "slow" {
  provisioner "local-exec" { command = "sleep 200" }
}
resource "null_resource" "later" { depends_on = [null_resource.slow] }
"""
SECRET_OUTPUT = 'output "key" {\n value = "hunter2"\n sensitive = true\n}\n'


def test_a_wrapper_may_print_a_banner_and_hide_the_exit_code(both):
    both.main(ONE + SECRET_OUTPUT)
    both.binary = both.script("bin/wrapper", f'echo Using it\n{both.binary} "$@"\nc=$?; [ $c = 2 ] || exit $c')
    assert values(both.module()["outputs"]) == {"text": "first", "key": "hunter2"} and both.resources() == ["a"]
    assert not both.module()["changed"]
    read = both.call("terraform_output", both.options(state_file="terraform.tfstate"))
    assert read["outputs"]["text"]["value"] == "first"
    assert both.module(state="absent")["changed"] and both.resources() == []


def test_a_printed_error_is_an_error_whatever_the_exit_code(box):
    box.main('variable "s" { default = {} }\nresource "terraform_data" "s" { for_each = var.s }')
    box.module(variables={"s": {"a": "x"}})
    box.write("project/prod.tfvars", 's { a = "x" }')
    assert 'Unexpected "s" block' in box.refusal(variables_files=["prod.tfvars"])
    assert 'Unexpected "s" block' in box.refusal(extra_args={"plan": ["-var-file=prod.tfvars"]})
    assert box.resources() == ["s"]


def test_warnings_reach_ansible_and_a_checks_data_source_is_no_change(both):
    both.main(ONE + """
        check "certificate" {
          data "local_file" "f" { filename = "main.tf" }
          assert {
            condition     = data.local_file.f.content == ""
            error_message = "It expires soon."
          }
        }""")  # fmt: skip
    first, converged = both.module(), both.module()
    assert first["changed"] and not converged["changed"]
    for result in (first, converged):
        assert any("It expires soon." in warning and "main.tf line" in warning for warning in result["warnings"])


def test_an_applys_target_goes_to_the_plan_and_a_saved_plan_must_have_it(box):
    box.main(TWO)
    box.module(extra_args={"apply": ["-target", "terraform_data.b"]})
    assert box.resources() == ["b"]
    box.module(state="planned", plan_file="p")
    assert "would be applied whole" in box.refusal(plan_file="p", targets=["terraform_data.b"])
    box.module(plan_file="p")
    box.module(state="absent", extra_args={"apply": ["-target=terraform_data.a"]})
    assert box.resources() == ["b"] and "use state: absent" in box.refusal(extra_args={"apply": ["-destroy"]})


def test_an_action_is_counted_and_gated(tmp_path):
    box = Sandbox(tmp_path, "terraform")
    box.main('action "local_command" "wipe" {\n config {\n  command = "touch"\n  arguments = ["ran"]\n }\n}')
    planned = box.module(state="planned", plan_file="p", extra_args={"plan": ["-invoke=action.local_command.wipe"]})
    assert actions(planned) == {"action.local_command.wipe": "invoke"} and "1 to invoke" in planned["summary"]
    assert "it would invoke" in box.refusal(state="absent", plan_file="p")
    assert "refuses to invoke" in box.refusal(plan_file="p", forbid=[{"address": "*"}])
    assert not (box.project / "ran").exists()


def test_a_dry_run_of_a_destroy_has_the_present_outputs(both):
    both.main(ONE)
    both.module()
    assert values(both.module(state="absent", check=True)["outputs"]) == {"text": "first"}


def test_a_variable_in_a_childs_module_source(both):
    variable = f'variable "v" {{\n type = string\n {"const = true" if both.tool == "terraform" else ""}\n}}\n'
    both.main(variable + 'module "c" {\n source = "./c"\n v = var.v\n}\n' + SECRET_OUTPUT)
    both.write("project/c/main.tf", variable + 'module "m" { source = "./${var.v}" }')
    both.write("project/c/m/main.tf", 'resource "terraform_data" "a" {}')
    assert both.module(variables={"v": "m"})["outputs"]["key"]["value"] == "hunter2"


def test_an_empty_plan_is_applied_to_encrypt_the_state(tmp_path):
    box = Sandbox(tmp_path, "tofu")
    box.main(ONE)
    box.module()
    box.write("project/encryption.tf", """
        terraform {
          encryption {
            method "unencrypted" "old" {}
            key_provider "pbkdf2" "k" {
              passphrase = "a passphrase that is long enough"
              iterations = 200000
            }
            method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
            state {
              method = method.aes_gcm.m
              fallback { method = method.unencrypted.old }
            }
          }
        }""")  # fmt: skip
    box.module()
    assert "encrypted_data" in json.loads((box.project / "terraform.tfstate").read_text())


def test_terraform_is_not_given_a_stack_that_only_opentofu_reads(box):
    box.write("s/main.tofu", 'resource "terraform_data" "db" {}')
    box.deploy({"s": {"path": "s"}})
    box.stacks(binary_path=BINARIES["tofu"])
    assert "only OpenTofu reads main.tofu" in box.stacks(binary_path=BINARIES["terraform"], ok=False)["msg"]
    assert resource_names(box.stack_state("s")) == ["db"]


def test_a_provider_that_only_a_workspaces_state_needs(both):
    backend = f'terraform {{\n backend "local" {{ workspace_dir = "{both.root}/spaces" }}\n}}\n'
    both.main(backend + 'resource "null_resource" "b" {}')
    both.module(workspace="prod")
    shutil.rmtree(both.project)
    both.main(backend)
    assert actions(both.module(workspace="prod")) == {"null_resource.b": "delete"}


def test_a_timeout_stops_an_old_terraform(tmp_path):
    box = Sandbox(tmp_path, "terraform-0.13")
    for seconds in longer_and_longer(8):
        # This version lets a provisioner finish.
        box.main(SLOW.replace("sleep 200", f"touch {box.root}/started; sleep {seconds + 1}"))
        assert re.search(r"the apply timeout of \w+ ran out", box.refusal(timeouts={"apply": f"{seconds}s"}))
        if (box.root / "started").exists():
            break
    assert box.resources() == ["slow"]


def test_a_timeout_stops_a_script_and_its_terraform(box):
    box.write("a/main.tf", SLOW.replace("sleep 200", f"touch {box.root}/started; sleep {HANG}"))
    box.write("a/apply.sh", "terraform apply -auto-approve\necho done")
    for seconds in longer_and_longer(8):
        box.deploy({"a": {"path": "a", "scripts": True, "timeouts": {"apply": f"{seconds}s"}}})
        assert re.search(r"the apply timeout of \w+ ran out", box.stacks(ok=False)["msg"])
        if (box.root / "started").exists():
            break
    assert resource_names(box.stack_state("a")) == ["slow"]


def test_a_null_output_reaches_a_dependent_that_runs_alone(box):
    box.write("net/main.tf", 'resource "terraform_data" "a" {}\noutput "ip" { value = null }')
    box.write("app/main.tf", 'variable "ip" {}\noutput "o" { value = var.ip == null ? "none" : var.ip }')
    box.deploy({"net": {"path": "net"}, "app": {"path": "app", "inputs": {"ip": "net.outputs.ip"}}})
    box.stacks()
    assert statuses(box.stacks(stacks=["app"])) == {"app": "unchanged"}
    box.write("net/more.tf", 'output "later" { value = "x" }')
    box.deploy({"net": {"path": "net"}, "app": {"path": "app", "inputs": {"ip": "net.outputs.later"}}})
    assert "apply that stack first" in box.stacks(stacks=["app"], ok=False)["msg"]


def test_every_guard_and_the_masking_read_a_stacks_env(box):
    box.write("s/main.tf", 'variable "pw" { sensitive = true }\noutput "o" { value = file(nonsensitive(var.pw)) }')
    for env, message in (
        ({"TF_WORKSPACE": "prod"}, "set workspace: prod"),
        ({"TF_CLI_ARGS_init": "-force-copy"}, "use init_migrate_state"),
        ({"TF_VAR_pw": "HUSH-env"}, "(sensitive value)"),
    ):
        box.deploy({"s": {"path": "s", "env": env}})
        result = box.stacks(check=True, ok=False)
        assert message in result["msg"] and "HUSH" not in json.dumps(result)


@pytest.mark.parametrize(
    ("tool", "backend"),
    [
        ("terraform", {"type": "kubernetes", "config": {"secret_suffix": "s", "host": "http://127.0.0.1:9"}}),
        ("terraform-1.5", {"type": "s3", "config": {"bucket": "b", "region": "us-east-1", "force_path_style": True}}),
    ],
)
def test_a_generated_backend_has_the_shape_that_its_terraform_takes(tmp_path, aws, tool, backend):
    box = Sandbox(tmp_path, tool)
    box.env |= aws.env
    box.write("s/main.tf", 'resource "terraform_data" "a" {}')
    if backend["type"] == "kubernetes":
        backend["config"]["exec"] = {"api_version": "client.authentication.k8s.io/v1beta1", "command": "true"}
        box.deploy({"s": {"path": "s", "backend": backend}})
        # Terraform has taken the block by the time that it builds a client.
        assert "kubernetes configuration" in box.stacks(ok=False)["msg"].lower()
        return
    backend["config"] |= dict.fromkeys(("endpoint", "sts_endpoint", "iam_endpoint"), aws.url) | {"bucket": aws.bucket()}
    backend["config"]["use_lockfile"] = False
    role = {"role_arn": "arn:aws:iam::123456789012:role/deploy", "duration": "15m"}
    box.deploy({"s": {"path": "s", "backend": backend, "assume_role": role}})
    assert statuses(box.stacks(check=True)) == {"s": "ready"}


def test_a_sha256_repository(box):
    box.write("repo/main.tf", ONE)
    box.run("git", "init", "-q", "-b", "main", "--object-format=sha256", "repo")
    box.commit(box.root / "repo")
    box.deploy({"s": {"sources": [{"git": {"url": "repo", "ref": "main"}}]}})
    assert statuses(box.stacks(check=True)) == {"s": "ready"}


def test_argument_errors_have_ansibles_words(box):
    tasks = [
        {"tfgate.terraform.plan_stash": {}, "register": "missing", "ignore_errors": True},
        {MODULE: box.options(state="gone"), "register": "choice", "ignore_errors": True},
        {"assert": {"that": "missing.msg == 'missing required arguments: path'"}},
        {"assert": {"that": "'value of state must be one of: present, absent, planned, got: gone' in choice.msg"}},
    ]
    assert "ignored=2" in box.playbook(tasks).stdout
