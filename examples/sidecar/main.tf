# One machine with two containers. Containers are set in extra_config, in Fly's own JSON format.

terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

provider "fly" {}

resource "fly_app" "web" {
  name = "example-sidecar"
}

resource "fly_ip" "v6" {
  app  = fly_app.web.name
  type = "v6"
}

resource "fly_machine" "web" {
  app    = fly_app.web.name
  region = "ams"
  memory = 512

  extra_config = jsonencode({
    containers = [
      {
        name  = "cache"
        image = "redis:7"
        healthchecks = [{
          name = "ping", interval = 5, timeout = 2
          exec = { command = ["redis-cli", "ping"] }
        }]
      },
      {
        name       = "web"
        image      = "nginx:1.27"
        depends_on = [{ name = "cache", condition = "healthy" }]
      },
    ]
  })

  services = [{
    internal_port = 80
    ports         = [{ port = 443, handlers = ["tls", "http"] }]
  }]
}
