"""Reading states, and skipping stacks, on S3 with resources of the aws provider, on a new agent."""

import json
import shutil
import statistics

from support import servers
from support.sandbox import statuses

from .scale import worker_usage
from .timing import ROUNDS

STACKS = 12
PROJECT = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}
resource "aws_instance" "web" {
  count         = 2
  ami           = "IMAGE"
  instance_type = "t3.micro"
}
"""


def write_deployment(box, aws, bucket, count):
    config = aws.backend(bucket)
    del config["key"]
    stacks = {f"s{n}": {"path": "stack"} for n in range(count)}
    return str(box.deploy(stacks, defaults={"backend": {"type": "s3", "config": config}}))


def deploy(box, aws):
    """Applies one stack, and gives the others its state."""
    box.env |= aws.env
    bucket = aws.bucket()
    box.write("stack/main.tf", PROJECT.replace("IMAGE", aws.client("ec2").describe_images()["Images"][0]["ImageId"]))
    write_deployment(box, aws, bucket, 1)
    box.stacks()
    state = aws.objects(bucket)["d/s0/terraform.tfstate"]
    assert json.loads(state)["resources"][0]["type"] == "aws_instance"
    for n in range(1, STACKS):
        aws.s3.put_object(Bucket=bucket, Key=f"d/s{n}/terraform.tfstate", Body=state)
    return {"src": write_deployment(box, aws, bucket, STACKS), "binary_path": box.binary, "max_parallel": 2}


def cost_on_a_new_agent(box, title, module, options, target):
    seconds = []
    for _ in range(ROUNDS):
        shutil.rmtree(box.root / ".tfgate", ignore_errors=True)
        seconds.append(worker_usage(box, module, options).seconds / STACKS)
    print(f"  {title:<22}{statistics.median(seconds):.2f} s of CPU for each stack (target: {target})")
    return statistics.median(seconds) <= target


def run(box):
    with servers.moto(box.root) as aws:
        options = deploy(box, aws)
        print(f"\n{STACKS} stacks on S3 with the aws provider, on a new agent (median of {ROUNDS})")
        reads = cost_on_a_new_agent(box, "the inventory", "_stacks", options, 0.25)
        box.stacks(**options)
        options["only_changed"] = True
        assert set(statuses(box.stacks(check=True, **options)).values()) == {"skipped"}
        return cost_on_a_new_agent(box, "a skipped stack", "terraform_stacks", options, 0.3) and reads
