resource "fly_app" "shop" {
  name = "my-app"
}

resource "fly_redis" "cache" {
  name         = "shop-cache"
  region       = "iad"
  eviction     = true
  accept_terms = true
}

resource "fly_secrets" "redis" {
  app    = fly_app.shop.name
  values = { REDIS_URL = fly_redis.cache.url }
}
