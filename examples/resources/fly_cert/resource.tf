resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_ip" "v6" {
  app  = fly_app.example.name
  type = "v6"
}

resource "fly_cert" "wildcard" {
  app      = fly_app.example.name
  hostname = "*.example.com"

  # The DNS records that Fly asks for hold the app's addresses.
  depends_on = [fly_ip.v6]
}

output "record_to_publish" {
  value = fly_cert.wildcard.dns_validation_instructions
}
