import {
  to = fly_redis.cache
  identity = {
    id = "aaV829vaMVQGbi5"
  }
}
