resource "fly_app" "shop" {
  name                     = "example-shop"
  assign_shared_ip_address = true
}

resource "fly_deployment" "shop" {
  app    = fly_app.shop.name
  config = file("${path.module}/fly.toml")
  image  = "ghcr.io/example/shop:1.4.0"
}

# terraform apply -invoke=action.fly_deployment_run.reindex
action "fly_deployment_run" "reindex" {
  config {
    app     = fly_deployment.shop.app
    command = ["bin/rake", "search:reindex"]
  }
}
