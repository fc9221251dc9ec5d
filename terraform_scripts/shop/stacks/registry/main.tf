resource "terraform_data" "registry" {
  input = "registry.example.com"
}

output "address" {
  value = terraform_data.registry.output
}
