# A pretend network and instance. They exist only in the state, so this needs no cloud and no provider.

terraform {
  required_version = ">= 1.4"
  backend "local" {}
}

variable "region" {
  type = string
}

variable "instance_name" {
  type = string
}

resource "terraform_data" "network" {
  input            = { region = var.region, cidr = "192.0.2.0/24" }
  triggers_replace = var.region
}

resource "terraform_data" "instance" {
  input = {
    name    = var.instance_name
    address = cidrhost(terraform_data.network.input.cidr, 10)
  }
  triggers_replace = terraform_data.network.id
}

output "instance_name" {
  value = var.instance_name
}

output "region" {
  value = var.region
}

output "instance_id" {
  value = terraform_data.instance.id
}

output "addresses" {
  value = [terraform_data.instance.output.address]
}

output "admin_password" {
  value     = sha1(terraform_data.instance.id)
  sensitive = true
}
