"""terraform-worker's files. What a file translates to is in module/internal/dialect."""

import base64

import pytest
from support.projects import ONE, UPSTREAM
from support.sandbox import statuses, values
from support.tools import tfgate_binary

WORKER = {
    "worker.yaml": """
        terraform:
          providers:
            "null":
              vars: {version: "~> 3.0"}
          terraform_vars:
            region: {{ aws_region }}
          definitions:
            network:
              path: /definitions/network
            database:
              path: /definitions/rds
              terraform_vars: {unused: 1}
              remote_vars:
                subnet: network.outputs.id
        """,
    "worker.json": """{"terraform": {"terraform_vars": {"region": "{{ aws_region }}"}, "definitions": {
        \t"network": {"path": "/definitions/network"},
        \t"database": {"path": "/definitions/rds", "remote_vars": {"subnet": "network.outputs.id"}}}}}""",
    "worker.hcl": """
        terraform {
          terraform_vars { region = "{{ aws_region }}" }
          definitions {
            network = { path = "/definitions/network" }
            database = {
              path        = "/definitions/rds"
              remote_vars = { subnet = "network.outputs.id" }
            }
          }
        }""",
}


def cli(box, *args, ok=True):
    return box.run(tfgate_binary(), *args, ok=ok)


@pytest.mark.parametrize("name", WORKER)
def test_a_worker_file_finds_its_existing_state(box, aws, name):
    box.env |= aws.env
    bucket = aws.bucket()
    box.write(name, WORKER[name])
    box.write("definitions/network/main.tf", UPSTREAM)
    box.write(
        "definitions/rds/main.tf", 'variable "region" {}\noutput "seen" { value = "${var.region} ${local.subnet}" }'
    )
    box.main(UPSTREAM)
    existing = box.module()["outputs"]["id"]["value"]
    state = (box.project / "terraform.tfstate").read_text()
    aws.s3.put_object(Bucket=bucket, Key="terraform/state/shop/network/terraform.tfstate", Body=state)

    assert "set backend_bucket and deployment" in cli(box, "validate", name, ok=False).stderr
    options = {"deployment": "shop", "backend_bucket": bucket}
    run = box.play("stacks", deployment=name, aws_region="eu", terraform_stacks_worker_options=options)
    assert f"database.seen = eu {existing}" in run.stdout and "network   unchanged" in run.stdout

    flags = ["--worker-option", f"deployment=shop,backend_bucket={bucket}"]
    box.write("converted.yml", cli(box, "convert", name, *flags).stdout)
    assert (
        cli(box, "graph", "converted.yml", "-f", "json").stdout == cli(box, "graph", name, "-f", "json", *flags).stdout
    )


def worker(box, definitions, options=None, **more):
    options = {"deployment": "shop", "backend": "local"} | (options or {})
    box.write("deployment.yml", {"terraform": {"worker_options": options, "definitions": definitions} | more})


def outputs(result, name):
    return values(result["stacks"][name]["outputs"])


def test_the_jinja_of_the_file_and_of_a_definition(box, ansible):
    box.write("worker.yaml", """
        terraform:
          worker_options: {deployment: shop, backend: local}
          global_vars:
            terraform_vars:
              name: {{ deployment }}-{{ env.SIZE }}-{{ var.team }}{% if true %}-x{% endif %}
              place: {{ aws_region }}
            template_vars: {zones: {b: 1, a: 2}}
          definitions: {db: {path: /db}}
        """)  # fmt: skip
    box.write("db/main.tf", 'variable "name" {}\nvariable "place" {}\noutput "v" { value = [var.name, var.place] }')
    box.write("db/more.tf.j2", """output "t" { value = "{{ var.zones | join('+') }} {{ env.SIZE }} {{ var.team }}" }""")
    box.write("db/for-ansible.conf.j2", "{{ undefined }}")
    box.env |= {"SIZE": "large", "AWS_DEFAULT_REGION": "eu-west-1"}
    options = {"config_var": ["team=dba"]}
    shown = box.play(
        "stacks", ansible=ansible, deployment="worker.yaml", terraform_stacks_worker_options=options
    ).stdout
    assert "db.v = [shop-large-dba-x, eu-west-1]" in shown and "db.t = b+a large dba" in shown
    assert "unchanged" in cli(box, "plan", "worker.yaml", "--worker-option", "config_var=team=dba").stdout


def test_shared_modules_remote_states_git_paths_and_later_auto_files(box):
    box.write("terraform-modules/m/main.tf", 'output "x" { value = "shared" }')
    box.write("definitions/aws/a/main.tf", """
        variable "size" {}
        module "m" { source = "../../terraform-modules/m" }
        output "x" { value = module.m.x }
        output "y" { value = { "a b" = var.size } }""")  # fmt: skip
    box.write("definitions/aws/a/z.auto.tfvars", 'size = "later file"')
    box.write("repo/b/main.tf", 'output "all" { value = [local.x, local.y, data.terraform_remote_state.a.outputs.x] }')
    box.commit(box.root / "repo")
    remote = {"path": f"file://{box.root}/repo", "remote_path_options": {"branch": "main", "sub_path": "b"}}
    remote["remote_vars"] = {"x": "a.outputs.x", "y": 'a.outputs.y["a b"]'}
    worker(box, {"a": {"path": "/definitions/aws/a"}, "b": remote}, terraform_vars={"size": "the file's"})
    box.stacks(check=True)
    assert outputs(box.stacks(), "b") == {"all": ["shared", "later file", "shared"]}
    assert statuses(box.stacks(only_changed=True)) == {"a": "skipped", "b": "unchanged"}
    box.write("terraform-modules/m/main.tf", 'output "x" { value = "edited" }')
    assert outputs(box.stacks(only_changed=True), "a")["x"] == "edited"


def test_hooks_run_around_a_real_apply_with_the_workers_values(box):
    log = box.root / "hooks.log"
    box.write("a/main.tf", 'output "id" { value = "i 1" }')
    box.write("b/main.tf", ONE)
    for name in ("pre_plan.sh", "pre_apply", "post_apply.py", "pre_destroy.sh"):
        box.script(
            f"b/hooks/{name}", f'echo "$*|$TF_VAR_TEXT|$TF_REMOTE_A_UP|$TF_REMOTE_UP|$(basename "$PWD")" >>{log}'
        )
    definitions = {"a": {"path": "a"}, "b": {"path": "b", "remote_vars": {"up": "a.outputs.id"}}}
    worker(box, definitions, terraform_vars={"text": "a b"})
    assert "a dry run runs no hook" in box.stacks(check=True)["warnings"][0]
    assert "cannot be saved" in box.stacks(check=True, plan_dir="plans", ok=False)["msg"] and not log.exists()
    box.stacks()
    box.stacks()
    steps = ["pre plan", "pre apply", "post apply", "pre plan"]
    assert log.read_text().splitlines() == [f'{step}|ab|"i 1"||hooks' for step in steps]

    log.unlink()
    definitions["b"]["always_apply"] = True
    worker(box, definitions, {"b64_encode": True}, global_vars={"terraform_vars": {"text": "a b"}})
    box.stacks()
    text, up = (base64.b64encode(word).decode() for word in (b"a b", b"i 1"))
    assert log.read_text().splitlines()[-1] == f"post apply|{text}||{up}|hooks"
    box.script("b/hooks/pre_destroy.sh", "exit 3")
    assert "the hook pre_destroy.sh" in box.stacks(state="absent", ok=False)["msg"]
    assert box.resources(".tfgate/state/terraform/state/shop/b/terraform.tfstate") == ["a"]


def test_the_lock_table_and_a_prefix_that_older_versions_left_as_it_is(box, aws):
    box.env |= aws.env
    bucket = aws.bucket()
    key, table = {"AttributeName": "LockID"}, f"terraform-{bucket}"
    aws.client("dynamodb").create_table(
        TableName=table,
        KeySchema=[key | {"KeyType": "HASH"}],
        AttributeDefinitions=[key | {"AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    box.main(ONE + 'terraform {\n backend "s3" {}\n}')
    old = {"bucket": bucket, "key": "tf/{deployment}/a/terraform.tfstate", "dynamodb_table": table}
    box.module(backend_config=old)
    box.write("a/main.tf", ONE)
    options = {"deployment": bucket, "backend": "s3", "backend_bucket": bucket, "backend_prefix": "tf/{deployment}"}
    worker(box, {"a": {"path": "a"}}, options, terraform_vars={"text": "second"})
    assert box.stacks()["stacks"]["a"]["plan"]["add"] == 0
    assert not box.module(backend_config=old, variables={"text": "second"})["changed"]

    state = aws.objects(bucket)[old["key"]]
    aws.s3.put_object(Bucket=bucket, Key=f"tf/{bucket}/a/terraform.tfstate", Body=state)
    assert "keep the right one" in box.stacks(ok=False)["msg"]


def test_a_definitions_own_version_still_counts(box):
    main = 'terraform {\n required_providers {\n null = { source = "hashicorp/null", version = "%s" }\n}\n}'
    worker(box, {"a": {"path": "a"}}, providers={"null": {"requirements": {"version": ">= 3.0.0"}}})
    box.write("a/main.tf", main % "~> 3.2.1")
    assert "~> 3.2.1" in box.stacks(check=True, ok=False)["msg"]
    box.write("a/main.tf", main % "~> 3.3.0")
    box.stacks(check=True)


def test_every_provider_works_as_the_role_and_takes_expressions(box, aws):
    box.env |= aws.env
    box.write("a/main.tf", """
        variable "place" { default = "eu-west-1" }
        data "aws_caller_identity" "it" { provider = aws.second }
        data "aws_region" "first" {}
        data "aws_region" "second" { provider = aws.second }
        output "all" { value = [data.aws_caller_identity.it.account_id, data.aws_region.first.region, data.aws_region.second.region] }""")  # fmt: skip # noqa: E501
    provider = {"requirements": {"version": "==6.46.0"}, "vars": {"region": "${var.place}"}}
    provider["aliases"] = {"second": {"vars": {"region": 'lower("US-WEST-2")'}}}
    worker(box, {"a": {"path": "a"}}, {"aws_role_arn": "arn:aws:iam::222222222222:role/r"}, providers={"aws": provider})
    assert outputs(box.stacks(check=True), "a") == {"all": ["222222222222", "eu-west-1", "us-west-2"]}
    assert not list(box.temp.glob("tfgate-*"))


def test_the_variable_deployment_and_always_include(box):
    box.write("a/main.tf", 'variable "deployment" {}\noutput "name" { value = var.deployment }')
    box.write("b/main.tf", 'variable "deployment" { default = "own" }\noutput "name" { value = var.deployment }')
    definitions = {"a": {"path": "a", "always_include": True}, "b": {"path": "b"}, "c": {"path": "a"}}
    definitions["set"] = {"path": "a", "terraform_vars": {"deployment": "given"}}
    worker(box, definitions, plugins={"aws": {"version": "3.16.0"}})
    result = box.stacks(stacks=["b", "set"])
    assert {name: outputs(result, name)["name"] for name in result["stacks"]} == {
        "a": "shop",
        "b": "own",
        "set": "given",
    }


def test_several_files_are_rendered_one_by_one(box, ansible):
    box.write("a/main.tf", 'variable "x" {}\nvariable "y" {}\noutput "all" { value = [var.x, var.y] }')
    worker(box, {"a": {"path": "a", "terraform_vars": {"x": "first", "y": "first"}}})
    box.write("later.yml", "terraform:\n  definitions: {a: {terraform_vars: {y: '{{ team }}-{{ none }}'}}}")
    options = {"config_file": ["later.yml"], "config_var": ["team=dba"]}
    run = box.play("stacks", ansible=ansible, deployment="deployment.yml", terraform_stacks_worker_options=options)
    assert "a.all = [first, dba-None]" in run.stdout


def test_a_provider_that_only_a_submodule_requires(box, aws):
    box.env |= aws.env
    needs = 'terraform {{\n required_providers {{\n {0} = {{ source = "hashicorp/{0}" }}\n }}\n}}\n'
    box.write("a/main.tf", needs.format("null") + 'module "m" { source = "./m" }\noutput "r" { value = module.m.r }')
    box.write(
        "a/m/main.tf",
        needs.format("aws") + 'data "aws_region" "it" {}\noutput "r" { value = data.aws_region.it.region }',
    )
    aws_provider = {"requirements": {"version": ">= 5.0"}, "vars": {"region": "eu-west-1"}}
    worker(box, {"a": {"path": "a"}}, providers={"aws": aws_provider})
    assert outputs(box.stacks(check=True), "a") == {"r": "eu-west-1"}
