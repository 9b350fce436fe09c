terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

# The token comes from FLY_API_TOKEN.
provider "fly" {}

variable "app_name" {
  description = "App names are shared by all of Fly.io, so choose your own."
  type        = string
  default     = "example-web"
}

variable "image" {
  type    = string
  default = "nginx:1.27"
}

resource "fly_app" "web" {
  name = var.app_name
}

# A shared IPv4 address is free. The type "v4" gives a dedicated, billed one.
resource "fly_ip" "v4" {
  app  = fly_app.web.name
  type = "shared_v4"
}

resource "fly_ip" "v6" {
  app  = fly_app.web.name
  type = "v6"
}

resource "fly_machine" "web" {
  for_each = toset(["ams", "iad"])

  app    = fly_app.web.name
  name   = "web-${each.key}"
  region = each.key
  image  = var.image

  services = [{
    internal_port = 80
    ports = [
      { port = 80, handlers = ["http"], force_https = true },
      { port = 443, handlers = ["tls", "http"] },
    ]
    checks = [{ type = "http", path = "/", interval = "10s", timeout = "2s" }]
  }]
}

output "url" {
  value = fly_app.web.app_url
}
