"""Small Terraform projects that several tests use."""

import json

ONE = """
variable "text" {
  type    = string
  default = "first"
}
resource "terraform_data" "a" { input = var.text }
output "text" { value = terraform_data.a.output }
"""

TWO = ONE + 'resource "terraform_data" "b" {}\n'

LOCAL_BACKEND = 'terraform {\n  backend "local" {}\n}\n'
S3_BACKEND = 'terraform {\n  backend "s3" {}\n}\n'

# OpenTofu only.
ENCRYPTION = """
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "a passphrase that is long enough"
      iterations = 200000
    }
    method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
    plan { method = method.aes_gcm.method }
  }
}
"""

UPSTREAM = """
variable "generation" { default = 1 }
variable "note" { default = "" }
resource "terraform_data" "a" { triggers_replace = var.generation }
resource "terraform_data" "note" { input = var.note }
output "id" { value = terraform_data.a.id }
output "ids" { value = split(",", terraform_data.a.id) }
"""
DOWNSTREAM = """
variable "upstream" { type = string }
resource "terraform_data" "b" { input = var.upstream }
output "seen" { value = terraform_data.b.output }
"""


def run_of(command, name="run", trigger='"once"'):
    """A resource that runs a shell command when it is created."""
    provisioner = f'provisioner "local-exec" {{ command = {json.dumps(command)} }}'
    return f'resource "terraform_data" "{name}" {{\n triggers_replace = {trigger}\n {provisioner}\n}}\n'
