terraform {
  required_providers {
    fly = { source = "terraformproviderfly/fly" }
  }
}

resource "fly_app" "shop" {
  name                     = "example-shop" # Names are shared by all of Fly.io, so choose your own.
  assign_shared_ip_address = true
}

resource "fly_image_build" "shop" {
  app    = fly_app.shop.name
  config = file("fly.toml")
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("fly.toml")
  image  = fly_image_build.shop.ref
}

output "url" {
  value = fly_app.shop.app_url
}
