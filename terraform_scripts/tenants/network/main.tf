variable "cidr" {
  type = string
}

resource "terraform_data" "network" {
  triggers_replace = var.cidr
}

output "id" {
  value = terraform_data.network.id
}

output "cidr" {
  value = var.cidr
}
