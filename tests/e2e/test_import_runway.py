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
        "modules": [app, "idle", {"path": "gone.sls", "environments": {"prod": True}}],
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
