resource "fly_app" "shop" {
  name = "example-shop"
}

resource "fly_ip" "public" {
  for_each = toset(["v6", "shared_v4"])

  app  = fly_app.shop.name
  type = each.key
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("${path.module}/fly.toml")
  image  = "ghcr.io/example/shop:1.4.0"

  scale = {
    web    = { iad = 2, lhr = 1 }
    worker = { iad = 1 }
  }
}
