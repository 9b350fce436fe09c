# Terraform owns the app, its addresses and its machines. CI ships images with `fly deploy`.

terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

provider "fly" {}

resource "fly_app" "web" {
  name                     = "example-ci"
  assign_shared_ip_address = true
}

resource "fly_machine" "web" {
  count = 2

  app    = fly_app.web.name
  region = "ams"
  image  = "nginx:1.27" # Used only until the first deploy.

  # These two keys make `fly deploy` update the machine. Services, checks and
  # env are omitted, so fly.toml owns them.
  metadata = {
    fly_platform_version = "v2"
    fly_process_group    = "app"
  }

  lifecycle {
    ignore_changes = [image]
  }
}
