terraform {
  required_providers {
    fly = { source = "terraformproviderfly/fly" }
  }
}

locals {
  is_preview = terraform.workspace != "default"
}

resource "fly_app" "shop" {
  name                     = local.is_preview ? "example-shop-${terraform.workspace}" : "example-shop"
  assign_shared_ip_address = true

  # A deployment leaves its volumes behind. A preview's go with its app.
  force_destroy = local.is_preview
}

resource "fly_image_build" "shop" {
  app    = fly_app.shop.name
  config = file("fly.toml")
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("fly.toml")
  image  = fly_image_build.shop.ref
  ha     = !local.is_preview
}

output "url" {
  value = "https://${fly_app.shop.name}.fly.dev"
}
