resource "fly_app" "shop" {
  name = "released-image"
}

resource "fly_registry_image" "shop" {
  app     = fly_app.shop.name
  archive = "image.tar"
  tag     = "v1"
}
