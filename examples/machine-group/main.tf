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
  default     = "terraform-machine-group"
}

variable "image" {
  type    = string
  default = "nginx:1.27"
}

resource "fly_app" "web" {
  name = var.app_name
}

resource "fly_ip" "v4" {
  app  = fly_app.web.name
  type = "shared_v4"
}

resource "fly_machine_group" "web" {
  app     = fly_app.web.name
  name    = "web"
  regions = { ams = 3, iad = 2 }
  image   = var.image

  # Five new machines must be healthy before traffic to the five old ones stops.
  strategy = "bluegreen"

  # Your migrations go here. A non-zero exit stops the deploy.
  release_command = ["sh", "-c", "nginx -t && true"]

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
