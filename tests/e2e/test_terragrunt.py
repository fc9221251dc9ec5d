"""`tfgate convert FOLDER`, against the real Terragrunt."""

import json

import pytest
import yaml
from support.projects import ONE
from support.registry import registry
from support.sandbox import statuses
from support.terragrunt import NETWORK, Tree, echo_module, prove, remote_state

INCLUDE = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
DEPENDENCY = """
dependency "vpc" {
  config_path  = "../vpc"
  mock_outputs = { id = "vpc-mock", cidr = "mock", port = 1, ha = false, subnets = ["mock"], tags = {} }
}
"""
APP_TYPES = {"vpc": "string", "size": "string", "port": "number", "tags": "map(string)", "zones": "list(string)"}
MODULES = {"modules/vpc/main.tf": NETWORK, "modules/app/main.tf": echo_module(APP_TYPES | {"untyped": None})}


def source(module):
    return f'terraform {{ source = "${{get_parent_terragrunt_dir("root")}}/modules//{module}" }}\n'


def flat(app, vpc=""):
    return MODULES | {
        "root.hcl": remote_state(),
        "vpc/terragrunt.hcl": INCLUDE + source("vpc") + 'inputs = { name = "main" }\n' + vpc,
        "app/terragrunt.hcl": INCLUDE + source("app") + DEPENDENCY + app,
    }


def converted(tree):
    return yaml.safe_load((tree.dir / "deployment.yml").read_text())


def test_a_flat_tree(both, aws):
    app = """
        inputs = {
          vpc     = "app-${dependency.vpc.outputs.id}"
          size    = dependency.vpc.outputs.ha ? "large" : "small"
          port    = dependency.vpc.outputs.port + 1
          tags    = merge(dependency.vpc.outputs.tags, { block = cidrsubnet(dependency.vpc.outputs.cidr, 8, 1) })
          zones   = dependency.vpc.outputs.subnets
          untyped = [9007199254740993, 0.0000001, true]
          unknown = "no module declares it"
        }
    """
    tree = prove(both, aws, flat(app))
    assert converted(tree)["stacks"]["app"]["inputs"]["zones"] == "vpc.outputs.subnets"


def test_gruntworks_layout(box, aws):
    root = """
        locals {
          account = read_terragrunt_config(find_in_parent_folders("account.hcl"))
          env     = read_terragrunt_config(find_in_parent_folders("env.hcl"))
        }
        generate "account" {
          path      = "account.tf"
          if_exists = "overwrite_terragrunt"
          contents  = "output \\"account\\" { value = \\"${local.account.locals.id}\\" }"
        }
        inputs = merge(local.account.locals, local.env.locals)
    """
    common = 'locals {\n env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.environment\n}\n'
    files = MODULES | {
        "root.hcl": remote_state() + root,
        "_envcommon/vpc.hcl": common + "inputs = { name = local.env }",
        "_envcommon/app.hcl": common
        + DEPENDENCY
        + 'inputs = { vpc = "${local.env}-${dependency.vpc.outputs.id}", size = "small" }',
    }
    for account, environment, own in (("non-prod", "qa", ""), ("prod", "prod", 'inputs = { size = "large" }')):
        folder = f"{account}/us-east-1/{environment}"
        files[f"{account}/account.hcl"] = f'locals {{ id = "0{len(account)}" }}'
        files[f"{folder}/env.hcl"] = f'locals {{ environment = "{environment}" }}'
        for name in ("vpc", "app"):
            path = f'"${{dirname(find_in_parent_folders("root.hcl"))}}/_envcommon/{name}.hcl"'
            include = f'include "envcommon" {{\n path = {path}\n expose = true\n}}\n'
            files[f"{folder}/{name}/terragrunt.hcl"] = INCLUDE + include + source(name) + own
    file = converted(prove(box, aws, files))
    assert list(file["stacks"]) == ["app", "vpc"]
    assert list(file["environments"]) == ["non-prod-us-east-1-qa", "prod-us-east-1-prod"]
    assert file["defaults"]["backend"]["type"] == "s3"


def test_accounts_and_regions_with_a_global_unit(box, aws):
    app = """
        dependency "shared" { config_path = "../../../.shared" }
        dependencies { paths = ["../vpc"] }
        dependency "first" { config_path = "../../eu-west-1/vpc" }
        locals { region = read_terragrunt_config(find_in_parent_folders("region.hcl")).locals }
        inputs = {
          vpc   = dependency.shared.outputs.id
          zones = [local.region.name, dependency.shared.outputs.subnets[1], dependency.first.outputs.id]
        }
    """
    files = MODULES | {
        "root.hcl": remote_state("states/${path_relative_to_include()}.tfstate"),
        ".shared/terragrunt.hcl": INCLUDE + source("vpc") + 'inputs = { name = "shared" }',
    }
    for region in ("eu-west-1", "us-east-1"):
        files[f"main/{region}/region.hcl"] = f'locals {{ name = "{region}" }}'
        files[f"main/{region}/vpc/terragrunt.hcl"] = INCLUDE + source("vpc") + f'inputs = {{ name = "{region}" }}'
        files[f"main/{region}/app/terragrunt.hcl"] = INCLUDE + source("app") + app
    stacks = converted(prove(box, aws, files))["stacks"]
    assert list(stacks) == ["app", "shared", "vpc"] and stacks["shared"]["scope"] == "global"


STACK = """
    unit "vpc" {
      source = "../../catalog/vpc"
      path   = "vpc"
      values = { name = "NAME" }
    }
    unit "app" {
      source = "../../catalog/app"
      path   = "app"
      values = { size = "size-NAME" }
    }
"""
STACK_FILES = MODULES | {
    "root.hcl": remote_state(),
    "../catalog/vpc/terragrunt.hcl": INCLUDE + source("vpc") + "inputs = { name = values.name }",
    "../catalog/app/terragrunt.hcl": INCLUDE
    + source("app")
    + DEPENDENCY
    + "inputs = { size = values.size, vpc = dependency.vpc.outputs.id }",
    "dev/terragrunt.stack.hcl": STACK.replace("NAME", "dev"),
    "prod/terragrunt.stack.hcl": STACK.replace("NAME", "prod"),
}


def test_a_stack_file_after_generate(box, aws):
    assert "run `terragrunt stack generate` first" in Tree(box, aws, STACK_FILES).convert(ok=False).stderr
    assert list(converted(prove(box, aws, STACK_FILES, "stack", "generate"))["environments"]) == ["dev", "prod"]


def test_sources_from_git_and_a_registry(box, aws):
    box.write("repository/modules/vpc/main.tf", NETWORK.replace("REVISION", "1"))
    box.commit(box.root / "repository")
    box.run("git", "tag", "v1", cwd=box.root / "repository")
    box.write("repository/modules/vpc/main.tf", NETWORK.replace("REVISION", "7"))
    box.commit(box.root / "repository")
    with registry(box) as served:
        served.publish("1.0.0", {"main.tf": echo_module({"vpc": "string"})})
        served.publish("2.0.0", {"main.tf": "this is not the one"})
        vpc = f'terraform {{ source = "git::file://{box.root}/repository//modules/vpc?ref=v1" }}\n'
        app = f'terraform {{ source = "tfr://{served.source}?version=1.0.0" }}\n'
        files = {
            "root.hcl": remote_state(),
            "vpc/terragrunt.hcl": INCLUDE + vpc,
            "vpc/terraform.tfvars": 'name = "from-a-file"',
            "app/terragrunt.hcl": INCLUDE + app + DEPENDENCY + "inputs = { vpc = dependency.vpc.outputs.id }",
        }
        tree = Tree(box, aws, files)
        tree.convert()
        tree.stacks()
    assert tree.states()["app/terraform.tfstate"]["outputs"]["seen"]["value"] == {"vpc": "vpc-from-a-file-1"}


def test_hooks_arguments_and_a_role(box, aws):
    account = "import boto3; print(boto3.client('sts', 'us-east-1').get_caller_identity()['Account'])"
    who = box.script("who", f'python3 -c "{account}" >>"$LOG"')
    unit = f"""
        terraform {{
          before_hook "first" {{
            commands = ["plan", "apply"]
            execute  = ["sh", "-c", "echo before >>$LOG"]
          }}
          after_hook "who" {{
            commands = ["apply"]
            execute  = ["{who}"]
          }}
          extra_arguments "values" {{
            commands           = get_terraform_commands_that_need_vars()
            arguments          = ["-var", "port=7"]
            optional_var_files = ["${{get_terragrunt_dir()}}/own.tfvars", "${{get_terragrunt_dir()}}/none.tfvars"]
            env_vars           = {{ TF_VAR_vpc = "from-env" }}
          }}
        }}
        iam_role        = "arn:aws:iam::222222222222:role/deploy"
        prevent_destroy = true
        inputs          = {{ port = 1, size = "input", vpc = "input" }}
    """
    files = {
        "root.hcl": remote_state(),
        "app/terragrunt.hcl": INCLUDE + unit,
        "app/main.tf": echo_module(APP_TYPES),
        "app/own.tfvars": 'size = "from-a-file"',
    }
    theirs, ours = Tree(box, aws, files, "theirs"), Tree(box, aws, files, "ours")
    box.env["LOG"] = str(box.root / "theirs.log")
    theirs.apply_with_terragrunt()
    box.env["LOG"] = str(box.root / "ours.log")
    ours.convert()
    ours.stacks()
    assert ours.states() == theirs.states()
    assert (box.root / "ours.log").read_text() == (box.root / "theirs.log").read_text() == "before\n222222222222\n"
    assert not ours.stacks(state="absent")["changed"]
    assert ours.states() == theirs.states()


def test_a_look_up_is_carried_over_and_never_frozen(box, aws):
    app = 'inputs = { vpc = "in-${get_env("WANTED")}", size = get_env("UNSET", "small"), untyped = "{{ text }}" }'
    tree = Tree(box, aws, flat(app))
    box.env["WANTED"] = "at-conversion"
    assert "at-conversion" not in tree.convert().text
    del box.env["WANTED"]
    assert "WANTED" in tree.tfgate("plan", ok=False).stderr
    box.env["WANTED"] = 'a "later" run'
    tree.tfgate("apply", "--auto-approve")
    seen = tree.states()["app/terraform.tfstate"]["outputs"]["seen"]["value"]
    assert (seen["vpc"], seen["size"], seen["untyped"]) == ('in-a "later" run', "small", "{{ text }}")


@pytest.mark.parametrize(
    "value",
    [
        'run_cmd("--terragrunt-quiet", "sh", "-c", "touch $RAN; echo hunter$((1+1))")',
        'upper(get_env("SECRET"))',
        'get_env("SECRET") == "hunter2" ? "a" : "b"',
        'yamldecode(sops_decrypt_file("secrets.yaml")).password',
    ],
)
def test_what_may_be_a_secret_leaves_a_gap(box, aws, value):
    tree = Tree(box, aws, flat(f"locals {{ found = {value} }}\ninputs = {{ size = local.found }}"))
    box.env |= {"SECRET": "hunter2", "RAN": str(box.root / "ran")}
    printed = tree.convert().stdout
    assert "size: !gap" in printed and "HUNTER2" not in printed and not (box.root / "ran").exists()
    assert (
        "size is a gap that the conversion has left, for app/terragrunt.hcl:" in tree.tfgate("validate", ok=False).text
    )


def test_all_refusals_come_at_once(box, aws):
    app = """
        generate "provider" {
          path      = "provider.tf"
          if_exists = "overwrite"
          contents  = "# ${dependency.vpc.outputs.id}"
        }
        inputs = { tags = dependency.vpc.outputs }
    """
    vpc = 'errors {\n ignore "all" { ignorable_errors = [".*"] }\n}\n'
    run = Tree(box, aws, flat(app, vpc)).convert(ok=False)
    assert run.stdout == ""
    assert 'app/terragrunt.hcl:12: generate "provider" takes a dependency\'s output' in run.stderr
    assert "app/terragrunt.hcl:14: input tags: name each output" in run.stderr
    assert "vpc/terragrunt.hcl:5: errors.ignore" in run.stderr


def test_a_local_state_in_the_cache_is_named_and_used(box, aws):
    tree = Tree(box, aws, flat("inputs = { vpc = dependency.vpc.outputs.id }") | {"root.hcl": ""})
    tree.apply_with_terragrunt()
    assert "the state of vpc is vpc/.terragrunt-cache/" in tree.convert().stderr
    assert statuses(tree.stacks(check=True)) == {"app": "unchanged", "vpc": "unchanged"}


def test_both_tools_take_turns_on_the_states(box, aws):
    tree = Tree(box, aws, flat("inputs = { vpc = dependency.vpc.outputs.id }"))
    tree.convert()
    tree.stacks()
    tree.write(revision=2)
    tree.apply_with_terragrunt()
    assert statuses(tree.stacks()) == {"app": "unchanged", "vpc": "unchanged"}
    assert "vpc-main-2" in json.dumps(tree.states()["app/terraform.tfstate"])


def test_converting_needs_no_credentials_and_takes_files_as_people_save_them(box, aws):
    tree = Tree(box, aws, flat('inputs = {\n vpc = "é-${dependency.vpc.outputs.id}"\n}\n'))
    box.env = {name: value for name, value in box.env.items() if name not in aws.env}
    box.env["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
    clean = tree.convert().stdout
    for path in tree.dir.rglob("*.hcl"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert tree.convert().stdout == clean


def test_a_null_input_beats_a_default(box, aws):
    module = 'variable "x" { default = "default" }\nvariable "y" { type = string }\n'
    module += 'output "seen" { value = jsonencode([var.x, var.y]) }\n'
    files = {"root.hcl": remote_state()}
    for name, inputs in (("a", "x = null, y = null"), ("b", 'y = "given"'), ("c", 'x = "given", y = null')):
        files[f"{name}/main.tf"] = module
        files[f"{name}/terragrunt.hcl"] = INCLUDE + f"inputs = {{ {inputs} }}"
    theirs, ours = Tree(box, aws, files, "theirs"), Tree(box, aws, files, "ours")
    theirs.apply_with_terragrunt()
    ours.convert()
    ours.stacks()
    assert ours.states() == theirs.states()
    assert ours.states()["a/terraform.tfstate"]["outputs"]["seen"]["value"] == "[null,null]"


def test_a_hook_gets_the_inputs_and_a_unit_that_no_destroy_takes_is_kept(box, aws):
    app = """
        terraform {
          after_hook "log" {
            commands = ["apply"]
            execute  = ["sh", "-c", "echo $TF_VAR_vpc $TF_VAR_zones >$LOG"]
          }
        }
        exclude {
          if      = true
          actions = ["destroy"]
        }
        feature "big" { default = false }
        inputs = { vpc = dependency.vpc.outputs.id, zones = [feature.big.value ? "many" : "one"] }
    """
    files = flat("") | {"app/terragrunt.hcl": INCLUDE + DEPENDENCY + app, "app/main.tf": echo_module(APP_TYPES)}
    theirs, ours = Tree(box, aws, files, "theirs"), Tree(box, aws, files, "ours")
    box.env["LOG"] = str(box.root / "theirs.log")
    theirs.apply_with_terragrunt()
    box.env |= {"LOG": str(box.root / "ours.log"), "TG_FEATURE": "big=true"}
    assert 'feature "big" is written out with its default' in ours.convert().stderr
    ours.stacks()
    assert (box.root / "ours.log").read_text() == (box.root / "theirs.log").read_text() == 'vpc-main-1 ["one"]\n'
    assert converted(ours)["stacks"]["app"]["keep"] is True


def test_what_would_differ_in_silence_is_refused(box, aws):
    backend = 'terraform {\n backend "local" { path = "own.tfstate" }\n}\n'
    hook = 'terraform {\n before_hook "h" {\n commands = ["plan"]\n execute = ["sh", "hook.sh"]\n }\n}\n'
    files = {
        "cached/main.tf": ONE + backend,
        "cached/terragrunt.hcl": "",
        "hidden/main.tf": ONE,
        "hidden/terragrunt.hcl": "",
        "hidden/.own.auto.tfvars": 'text = "hidden"',
        "hooked/main.tf": ONE,
        "hooked/terragrunt.hcl": hook,
        "hooked/hook.sh": "echo $TG_CTX_COMMAND",
        "staged/main.tf": ONE,
        "staged/terragrunt.hcl": 'prevent_destroy = get_env("STAGE", "") == "prod"',
    }
    tree = Tree(box, aws, files)
    tree.apply_with_terragrunt()
    refusals = tree.convert(ok=False).stderr
    assert "has the relative path own.tfstate, so its state is cached/.terragrunt-cache/" in refusals
    assert "hidden/.own.auto.tfvars:1: Terragrunt leaves out this hidden file" in refusals
    assert 'hooked/terragrunt.hcl:2: before_hook "h" reads TG_CTX_*' in refusals
    assert "staged/terragrunt.hcl:1: terragrunt cannot render it: it must know a value" in refusals
