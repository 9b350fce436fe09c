resource "fly_app" "example" {
  name = "my-app"
}

resource "fly_ip" "v6" {
  app  = fly_app.example.name
  type = "v6"
}

resource "fly_cert" "www" {
  app      = fly_app.example.name
  hostname = "www.example.com"

  # The DNS records that Fly asks for hold the app's addresses.
  depends_on = [fly_ip.v6]
}

# Add depends_on for the DNS records that you make from fly_cert.www.
resource "fly_cert_validation" "www" {
  app      = fly_cert.www.app
  hostname = fly_cert.www.hostname
}
