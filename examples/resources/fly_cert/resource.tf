resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_cert" "wildcard" {
  app      = fly_app.example.name
  hostname = "*.example.com"
}

output "record_to_publish" {
  value = fly_cert.wildcard.dns_validation_instructions
}
