variable "urls" {
  type = map(string)
}

resource "terraform_data" "link" {
  for_each = var.urls
  input    = each.value
}

output "tenants" {
  value = keys(var.urls)
}
