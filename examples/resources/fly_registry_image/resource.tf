resource "fly_app" "shop" {
  name = "example-shop"
}

# docker buildx build --platform linux/amd64 --output type=oci,dest=image.tar .
resource "fly_registry_image" "shop" {
  app     = fly_app.shop.name
  archive = "image.tar"
}

resource "fly_machine" "shop" {
  app    = fly_app.shop.name
  region = "ams"
  image  = fly_registry_image.shop.ref
}
