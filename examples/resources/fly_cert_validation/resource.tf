resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_cert" "www" {
  app      = fly_app.example.name
  hostname = "www.example.com"
}

# Add depends_on for the DNS records that you make from fly_cert.www.
resource "fly_cert_validation" "www" {
  app      = fly_cert.www.app
  hostname = fly_cert.www.hostname
}
