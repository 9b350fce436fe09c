resource "fly_app" "shop" {
  name                     = "example-shop"
  assign_shared_ip_address = true
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("${path.module}/fly.toml")
  image  = "ghcr.io/example/shop:1.4.0"
}

resource "fly_task" "backfill" {
  app           = fly_deployment.shop.app
  name          = "backfill-totals"
  command       = ["bin/rake", "orders:backfill_totals"]
  process_group = "worker"

  timeouts {
    create = "3h"
  }
}
