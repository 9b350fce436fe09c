resource "fly_app" "shop" {
  name = "my-app"
}

# The workers can connect only to HTTPS and DNS.
resource "fly_network_policy" "workers" {
  app      = fly_app.shop.name
  name     = "workers"
  selector = { metadata = { fly_process_group = "worker" } }

  rules = [{
    direction = "egress"
    ports = [
      { protocol = "tcp", port = 443 },
      { protocol = "udp", port = 53 },
    ]
  }]
}
