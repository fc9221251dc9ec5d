# A network and one private instance. The playbook gives the backend its bucket, key and region.

terraform {
  required_version = ">= 1.10"
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
  backend "s3" {
    encrypt      = true
    use_lockfile = true
  }
}

variable "region" {
  type = string
}

variable "instance_name" {
  type = string
}

variable "instance_type" {
  type    = string
  default = "t3.micro"
}

provider "aws" {
  region = var.region
}

data "aws_ami" "linux" {
  most_recent = true
  owners      = ["amazon"]
  filter {
    name   = "name"
    values = ["al2023-ami-2023*-x86_64"]
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = var.instance_name }
}

resource "aws_subnet" "main" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}

resource "aws_instance" "main" {
  ami           = data.aws_ami.linux.id
  instance_type = var.instance_type
  subnet_id     = aws_subnet.main.id
  tags          = { Name = var.instance_name }

  lifecycle {
    # A newer image is no reason to replace the instance.
    ignore_changes = [ami]
  }
}

output "instance_id" {
  value = aws_instance.main.id
}

output "addresses" {
  value = [aws_instance.main.private_ip]
}
