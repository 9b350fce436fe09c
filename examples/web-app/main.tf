# A web app that stops when idle, with health checks, secrets and a custom domain.

terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

provider "fly" {}

variable "session_key" {
  type      = string
  sensitive = true
}

resource "fly_app" "web" {
  name                     = "example-web"
  assign_shared_ip_address = true
}

resource "fly_ip" "v6" {
  app  = fly_app.web.name
  type = "v6"
}

resource "fly_secrets" "web" {
  app    = fly_app.web.name
  values = { SESSION_KEY = var.session_key }
}

resource "fly_machine" "web" {
  for_each = toset(["ams", "iad"])

  app    = fly_app.web.name
  region = each.key
  image  = "nginx:1.27"
  memory = 512
  env    = { LOG_LEVEL = "info" }

  # Changing a secret restarts the machines, one at a time.
  min_secrets_version = fly_secrets.web.version
  rollout             = { group = "web" }

  services = [{
    internal_port = 80
    autostart     = true
    autostop      = "suspend"
    concurrency   = { type = "requests", soft_limit = 100, hard_limit = 200 }
    ports = [
      { port = 80, handlers = ["http"], force_https = true },
      { port = 443, handlers = ["tls", "http"] },
    ]
    checks = [{ type = "http", path = "/", interval = "15s", timeout = "2s", grace_period = "5s" }]
  }]
}

resource "fly_cert" "www" {
  app      = fly_app.web.name
  hostname = "www.example.com"

  # The DNS records that Fly asks for hold the app's addresses.
  depends_on = [fly_ip.v6]
}

# Publish these with your DNS provider. Fly then issues the certificate.
output "dns_records" {
  value = {
    (fly_cert.www.hostname)                = "CNAME ${fly_app.web.hostname}"
    (fly_cert.www.dns_validation_hostname) = "CNAME ${fly_cert.www.dns_validation_target}"
  }
}
