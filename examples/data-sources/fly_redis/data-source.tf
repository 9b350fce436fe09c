data "fly_redis" "cache" {
  name = "shop-cache"
}

output "redis_url" {
  value     = data.fly_redis.cache.url
  sensitive = true
}
