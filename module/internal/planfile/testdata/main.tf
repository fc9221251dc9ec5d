# The plans beside this file come from `plan -var name=web -out FILE`, each with the tool that it is named after.

variable "name" {}

resource "terraform_data" "a" {}

output "ids" {
  value = split("-", terraform_data.a.id)
}

output "name" {
  value     = var.name
  sensitive = true
}
