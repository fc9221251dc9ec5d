variable "image" {
  type = string
}

variable "subnet_id" {
  type = string
}

resource "terraform_data" "server" {
  input            = var.image
  triggers_replace = var.subnet_id
}
