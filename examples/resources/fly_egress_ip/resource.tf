resource "fly_app" "shop" {
  name = "my-app"
}

resource "fly_egress_ip" "iad" {
  app    = fly_app.shop.name
  region = "iad"
}
