resource "fly_app" "shop" {
  name                     = "example-shop"
  assign_shared_ip_address = true
}

# It builds the Dockerfile in the working directory.
resource "fly_image_build" "shop" {
  app    = fly_app.shop.name
  config = file("fly.toml")
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("fly.toml")
  image  = fly_image_build.shop.ref
}
