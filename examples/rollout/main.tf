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
  default     = "terraform-rollout"
}

variable "image" {
  type    = string
  default = "nginx:1.27"
}

resource "fly_app" "files" {
  name = var.app_name
}

resource "fly_volume" "data" {
  for_each = toset(["ams", "iad", "syd"])

  app    = fly_app.files.name
  name   = "data"
  region = each.key
  size   = 1
}

resource "fly_machine" "files" {
  for_each = fly_volume.data

  app    = fly_app.files.name
  name   = "files-${each.key}"
  region = each.key
  image  = var.image
  mounts = [{ volume = each.value.id, path = "/data" }]

  checks = {
    http = { type = "http", port = 80, path = "/", interval = "10s", timeout = "2s" }
  }

  # One machine updates at a time, and the next waits for its checks to pass.
  rollout = { group = "files", max_unavailable = 1 }
}
