resource "fly_app" "shop" {
  name = "my-app"
}

resource "fly_token" "ci" {
  name   = "ci"
  app    = fly_app.shop.name
  expiry = "2160h"

  lifecycle {
    create_before_destroy = true
  }
}

output "ci_token" {
  value     = fly_token.ci.token
  sensitive = true
}
