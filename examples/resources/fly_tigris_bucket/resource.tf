resource "fly_app" "shop" {
  name = "my-app"
}

resource "fly_tigris_bucket" "uploads" {
  name         = "shop-uploads"
  accept_terms = true
}

resource "fly_secrets" "uploads" {
  app    = fly_app.shop.name
  values = fly_tigris_bucket.uploads.environment
}
