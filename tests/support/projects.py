"""Small Terraform projects that several tests use."""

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
