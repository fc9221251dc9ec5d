variable "environment" {
  type = string
}

variable "release" {
  type = string
}

variable "registry" {
  type = string
}

variable "subnet_id" {
  type = string
}

variable "servers" {
  type    = number
  default = 1
}

module "server" {
  source    = "../../modules/server"
  count     = var.servers
  image     = "${var.registry}/shop:${var.release}"
  subnet_id = var.subnet_id
}

output "url" {
  value = "https://${var.environment}.shop.example.com"
}
