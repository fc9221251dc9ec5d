variable "name" {
  type = string
}

variable "size" {
  type    = string
  default = "small"
}

variable "network" {
  type = object({ id = string, gateway = string })
}

resource "terraform_data" "server" {
  input = { size = var.size, network = var.network }
}

output "url" {
  value = "https://${var.name}.example.com/${terraform_data.server.id}"
}
