resource "fly_app" "shop" {
  name = "demo-shop"
}

resource "fly_ip" "public" {
  app  = fly_app.shop.name
  type = "shared_v4"
}

resource "fly_image_build" "shop" {
  app    = fly_app.shop.name
  config = file("${path.module}/fly.toml")
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("${path.module}/fly.toml")
  image  = fly_image_build.shop.ref
  ha     = false

  scale = {
    web    = { ams = 2, iad = 1 }
    worker = { ams = 1 }
  }
}
