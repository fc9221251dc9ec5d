"""Runway's file, and its conventions in ours."""

from support.projects import LOCAL_BACKEND, S3_BACKEND
from support.sandbox import statuses, values

MODULE = """
variable "size" {}
variable "tags" { type = map(string) }
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo $AWS_REGION $DEPLOY_ENVIRONMENT >>$SEEN" }
}
output "all" { value = [var.size, var.tags.on, terraform.workspace] }
"""


def test_regions_parameters_and_the_state_in_the_modules_folder(box):
    box.write("app.tf/main.tf", MODULE)
    box.write("app.tf/terraform.tfvars", 'size = "file"')
    box.write("idle/main.tf", 'resource "terraform_data" "a" {}')
    box.env |= {"SEEN": str(box.root / "seen"), "AWS_REGION": "us-east-1"}
    app = {"path": "app.tf", "parameters": {"size": "parameter", "tags": {"on": True}}}
    deployment = {
        "modules": ["idle", app, {"path": "gone.sls", "environments": {"prod": True}}],
        "regions": ["eu-west-1"],
    }
    box.write("deployment.yml", {"deployments": [deployment]})
    assert "DEPLOY_ENVIRONMENT" in box.stacks(ok=False)["msg"]
    result = box.stacks(environments=["dev"])
    assert statuses(result) == {"dev/app-eu-west-1": "applied", "dev/idle-eu-west-1": "skipped"}
    assert values(result["stacks"]["dev/app-eu-west-1"]["outputs"]) == {"all": ["file", "True", "dev"]}
    assert (box.root / "seen").read_text() == "eu-west-1 dev\n"
    assert box.resources("app.tf/terraform.tfstate.d/dev/terraform.tfstate") == ["a"]
    box.write("app.tf/.terraform-version", "0.0.1\r\n")
    assert "it asks for Terraform 0.0.1" in box.stacks(environments=["dev"], ok=False)["msg"]


def test_backend_options_beat_the_block_and_switch_the_file_off(box, aws):
    box.env |= aws.env | {"DEPLOY_ENVIRONMENT": "dev"}
    bucket = aws.bucket()
    box.write("m/main.tf", S3_BACKEND.replace("{}", '{\n key = "m"\n bucket = "none"\n}') + 'output "o" { value = 1 }')
    box.write("m/backend.tfvars", 'key = "other"')
    box.write("m/dev.tfvars", "")
    options = {"terraform_backend_config": {"bucket": bucket}}
    box.write(
        "deployment.yml", {"deployments": [{"modules": ["m"], "regions": ["us-east-1"], "module_options": options}]}
    )
    assert box.stacks()["stacks"]["dev/m-us-east-1"]["state_address"].endswith(f"{bucket}/env:/dev/m")
    assert list(aws.objects(bucket)) == ["env:/dev/m"]


def test_in_our_own_format_a_stacks_variable_beats_its_folders_file(box):
    box.write("m/main.tf", LOCAL_BACKEND + 'variable "size" {}\noutput "size" { value = var.size }')
    box.write("m/terraform.tfvars", 'size = "file"')
    box.write("m/backend.tfvars", f'path = "{box.root}/file.tfstate"')
    box.deploy({"m": {"path": "m", "variables": {"size": "ours"}}})
    result = box.stacks()
    assert values(result["stacks"]["m"]["outputs"]) == {"size": "ours"} and (box.root / "file.tfstate").exists()
    assert "warnings" not in result


WHO = """
variable "size" { default = "none" }
resource "terraform_data" "who" {
  provisioner "local-exec" { command = "python3 ../who.py >who" }
}
output "size" { value = var.size }
"""


def modules_that_say_who_calls(box, aws, *names):
    box.env |= aws.env
    box.write("who.py", "import boto3\nprint(boto3.client('sts').get_caller_identity()['Arn'])")
    for name in names:
        box.write(f"{name}/main.tf", WHO)
        box.write(f"{name}/dev.tfvars", "")


def test_roles_carry_on_and_the_account_is_checked_first(box, aws):
    modules_that_say_who_calls(box, aws, "a", "b", "c")
    deployments = [
        {"modules": ["a"], "assume_role": "arn:aws:iam::222222222222:role/first"},
        {"modules": ["b"], "account_id": "222222222222"},
        {"modules": ["c"], "assume_role": "arn:aws:iam::333333333333:role/second", "account_id": "222222222222"},
    ]

    def run(**options):
        box.write("deployment.yml", {"deployments": [one | {"regions": ["us-east-1"]} for one in deployments]})
        return box.stacks(environments=["dev"], **options)

    assert "belongs in the AWS account 222222222222, and the credentials are of 333333333333" in run(ok=False)["msg"]
    assert not (box.root / "a/who").exists()
    deployments[2]["account_id"] = "333333333333"
    run()
    callers = [(box.root / name / "who").read_text().split("/")[1] for name in "abc"]
    assert callers == ["first", "first", "second"]


def test_the_terraform_modules_of_a_mixed_file(box, aws):
    modules_that_say_who_calls(box, aws, "a", "b")
    box.env["SIZE"] = "large"
    box.write("runway.variables.yml", "sizes: {dev: small}")
    modules = [
        {"path": "bucket.cfn", "parameters": {"other": "${cfn stack.Name}"}},
        {"path": "a", "tags": ["web"], "parameters": {"size": "${env SIZE}"}},
        {"path": "b", "parameters": {"size": "${var sizes.${env DEPLOY_ENVIRONMENT}}"}},
    ]
    box.write("deployment.yml", {"deployments": [{"modules": modules, "regions": ["us-east-1"]}]})
    assert "bucket.cfn is cloudformation" in box.stacks(environments=["dev"], ok=False)["msg"]
    both = box.stacks(environments=["dev"], stacks=["*"])
    assert [stack["outputs"]["size"]["value"] for stack in both["stacks"].values()] == ["large", "small"]
    tagged = box.stacks(environments=["dev"], runway_tags=["web"])
    assert statuses(tagged) == {"dev/a-us-east-1": "unchanged"} and "warnings" not in tagged
